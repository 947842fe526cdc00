// Fingerprints and differences of checkpoints.
#include <bit>

#include "arguments.hpp"
#include "compare/grounds.hpp"
#include "report/compare/compare.hpp"

namespace sumscope::python {
namespace {

using texts = const std::vector<std::string>&;

/// A name, a type, a shape, strides in bytes, and the address of memory that the caller holds.
using tensor = std::tuple<std::string, std::string, std::vector<std::uint64_t>,
                          std::vector<std::int64_t>, std::uintptr_t>;

compare::checkpoint_source in_file(const nb::bytes& path) {
  return compare::checkpoint_source::at({path.c_str(), path.size()});
}

compare::checkpoint_source in_memory(
    const std::string& label, const std::vector<tensor>& tensors,
    const std::vector<std::tuple<std::string, std::string>>& others) {
  std::vector<compare::tensor_view> views;
  views.reserve(tensors.size());
  for (const auto& [name, type, shape, strides, address] : tensors) {
    views.push_back({name, type, shape, strides, std::bit_cast<const void*>(address)});
  }
  compare::checkpoint_source source = compare::checkpoint_source::of(std::move(views), label);
  for (const auto& [name, shown] : others) source.values.push_back({name, shown});
  return source;
}

page fingerprint(const compare::checkpoint_source& source, texts select, texts ignore) {
  page out;
  without_gil([&](progress& monitor) {
    const compare::fingerprint_report done =
        compare::fingerprint(source, {select, ignore}, monitor);
    out = page_of(report::fingerprint_document(done),
                  [&](const byte_sink& sink) { report::write_fingerprint_json(done, sink); });
  });
  return out;
}

compare::diff_report diff(const compare::checkpoint_source& a, const compare::checkpoint_source& b,
                          texts select, texts ignore, texts keys) {
  compare::diff_report done;
  without_gil(
      [&](progress& monitor) { done = compare::diff(a, b, {select, ignore, keys}, monitor); });
  return done;
}

/// `set_aside` adds phrases for what the package did not hand over to be compared.
page diff_page(const compare::diff_report& done, texts set_aside) {
  std::ranges::copy(set_aside, std::back_inserter(done.because->pair.set_aside));
  page out;
  without_gil([&](progress&) {
    out = page_of(report::diff_document(done, false),
                  [&](const byte_sink& sink) { report::write_diff_json(done, sink); });
  });
  return out;
}

}  // namespace

void bind_checkpoints(nb::module_& m) {
  const nb::class_<compare::checkpoint_source> opaque(m, "Checkpoint");
  m.def("in_file", in_file);
  m.def("in_memory", in_memory);
  m.def("fingerprint", fingerprint);
  const nb::class_<compare::diff_report> comparison(m, "Comparison");
  m.def("diff", diff, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg() = nb::tuple());
  m.def("diff_page", diff_page);
}

}  // namespace sumscope::python
