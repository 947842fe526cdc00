// Fingerprints and differences of checkpoints.
#include <bit>

#include "arguments.hpp"
#include "cli/diff_text.hpp"
#include "cli/fingerprint_text.hpp"

namespace sumscope::python {
namespace {

using texts = const std::vector<std::string>&;

/// A name, a type, a shape, strides in bytes, and the address of memory that the caller holds.
using tensor = std::tuple<std::string, std::string, std::vector<std::uint64_t>,
                          std::vector<std::int64_t>, std::uintptr_t>;

study::checkpoint_source in_file(const nb::bytes& path) {
  return study::checkpoint_source::at({path.c_str(), path.size()});
}

study::checkpoint_source in_memory(
    const std::string& label, const std::vector<tensor>& tensors,
    const std::vector<std::tuple<std::string, std::string>>& others) {
  std::vector<study::tensor_view> views;
  views.reserve(tensors.size());
  for (const auto& [name, type, shape, strides, address] : tensors) {
    views.push_back({name, type, shape, strides, std::bit_cast<const void*>(address)});
  }
  study::checkpoint_source source = study::checkpoint_source::of(std::move(views), label);
  for (const auto& [name, shown] : others) source.values.push_back({name, shown});
  return source;
}

page fingerprint(const study::checkpoint_source& source, texts select, texts ignore) {
  page out;
  without_gil([&](progress& monitor) {
    const study::fingerprint_report done = study::fingerprint(source, {select, ignore}, monitor);
    study::write_fingerprint_json(done, appending_to(std::get<0>(out)));
    std::get<1>(out) = cli::fingerprint_text(done);
  });
  return out;
}

page diff(const study::checkpoint_source& a, const study::checkpoint_source& b, texts select,
          texts ignore) {
  page out;
  without_gil([&](progress& monitor) {
    const study::diff_report done = study::diff(a, b, {select, ignore}, monitor);
    study::write_diff_json(done, appending_to(std::get<0>(out)));
    std::get<1>(out) = cli::diff_text(done, false);
  });
  return out;
}

}  // namespace

void bind_checkpoints(nb::module_& m) {
  const nb::class_<study::checkpoint_source> opaque(m, "Checkpoint");
  m.def("in_file", in_file);
  m.def("in_memory", in_memory);
  m.def("fingerprint", fingerprint);
  m.def("diff", diff);
}

}  // namespace sumscope::python
