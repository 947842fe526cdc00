// The extension `sumscope._native`. Its types are in _native.pyi.
#include "arguments.hpp"
#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "io/gaps.hpp"
#include "os/machine.hpp"
#include "sum/threads.hpp"

NB_MODULE(_native, m) {
  using namespace sumscope;
  using namespace sumscope::python;

  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const error& failure) {
      PyErr_SetString(PyExc_ValueError, failure.what());
    }
  });
  // Cached questions, and users' accumulators, may outlive the interpreter's clean-up.
  nb::set_leak_warnings(false);

  spell_options_with(keyword_spelling);

  m.attr("version") = std::string(version());
  m.def("available_cores", available_cores);
  m.def("printable", [](const std::string& text) { return printable(text); });
  m.def("gap_bits", [](const std::string& type) { return io::gap_bits(type_named(type)); });
  bind_question(m);
  bind_checkpoints(m);
  bind_digest(m);
  bind_sums(m);
  bind_outputs(m);
  bind_products(m);
  bind_torch(m);
  bind_studies(m);
}
