// Prefix, window and keyed operations, written into an array of the caller's.
#include "arguments.hpp"
#include "base/error.hpp"
#include "base/number_text.hpp"
#include "strategy/job.hpp"
#include "strategy/output_orders.hpp"
#include "sum/keyed.hpp"

namespace sumscope::python {
namespace {

using text = const std::string&;

plan plan_of(text type, const study::question& asked) {
  return make_plan(asked.strategies.at(0), type_named(type), asked.chosen);
}

void check_index(const index_buffer& keys, std::uint64_t count) {
  check_keys({{}, 1, keys.size(), 1, {keys.data(), keys.size()}, count}, 0, keys.size());
}

/// Sets `rows[key]` to a row that has the key, and leaves it where none does.
void find_rows(const index_buffer& keys,
               const nb::ndarray<std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>& rows) {
  without_gil([&](progress&) {
    check_index(keys, rows.size());
    std::int64_t row = 0;
    for (const std::int64_t key : std::span(keys.data(), keys.size())) rows.data()[key] = row++;
  });
}

/// Along the middle axis of three. There are as many keys as `out` has places on that axis.
void write_outputs(const buffer& data, text type, const study::question& asked,
                   const std::optional<index_buffer>& keys, text skip, bool onto,
                   const nb::ndarray<nb::ndim<3>, nb::c_contig, nb::device::cpu>& out) {
  slices x = slices_of(data, type);
  if (keys) {
    x.keys = {keys->data(), keys->size()};
    x.key_count = out.shape(1);
  }
  const plan p = plan_of(type, asked);
  const output_array into{out.data(), holder_of(p.types.round_to)};
  if (p.op.per_slice() || (p.op.has_keys() && x.keys.size() != x.length) ||
      out.size() != p.op.output_count(x) || out.itemsize() != size_of(into.type)) {
    throw error("the buffers do not suit the operation");
  }
  without_gil([&](progress&) {
    if (p.how.info().installed == installed_sum::exact && out.size() != 0) {
      const skipping rule = skipping_named(skip, x.all.type);
      return onto ? exact_keyed({x, rule_of(p, rule), true}, p.cpu_execution(), into)
                  : compute_exactly(p, x, rule, into);
    }
    if (keys) check_index(*keys, x.key_count);
    if (out.size() == 0) return;
    job work(p, x);
    const std::span<const double> found = work.run();
    with_type(into.type, [&]<class T>(T) {
      std::ranges::transform(found, static_cast<T*>(into.data), held_as<T>);
    });
  });
}

}  // namespace

void bind_outputs(nb::module_& m) {
  const nb::arg any;
  m.def("result_type", [](text type, const study::question& asked) {
    return std::string(name_of(plan_of(type, asked).types.round_to));
  });
  m.def("check_index", [](const index_buffer& keys, std::uint64_t count) {
    without_gil([&](progress&) { check_index(keys, count); });
  });
  m.def("find_rows", find_rows, any, nb::arg().noconvert());
  m.def("write_outputs", write_outputs, any, any, any, nb::arg().none(), any, any,
        nb::arg().noconvert());
}

}  // namespace sumscope::python
