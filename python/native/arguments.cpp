#include "arguments.hpp"

#include <chrono>
#include <stdexcept>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "command/options.hpp"
#include "io/intake.hpp"
#include "study/outputs/gaps.hpp"
#include "sum/environment.hpp"

namespace sumscope::python {
namespace {

using text = const std::string&;
using optional_text = const std::optional<std::string>&;

class signal_watch final : public progress {
 public:
  void report(std::string_view /*activity*/, double /*fraction*/) override {
    if (raised_) throw cancelled();
    // Taking the GIL from a busy thread costs 5 ms.
    if (clock::now() - looked_ < std::chrono::milliseconds(100)) return;
    const nb::gil_scoped_acquire gil;
    looked_ = clock::now();
    if (PyErr_CheckSignals() == 0) return;
    raised_ = std::make_exception_ptr(nb::python_error());
    throw cancelled();
  }

  void rethrow() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  using clock = std::chrono::steady_clock;

  clock::time_point looked_ = clock::now();
  std::exception_ptr raised_;
};

study::question question_of(const std::vector<std::string>& strategies, text op, std::uint64_t ddof,
                            std::uint64_t window, bool keyed, std::optional<std::int64_t> axis,
                            optional_text accumulate, optional_text round_to, text at, text where) {
  study::question asked;
  for (text name : strategies) commands::set_option(asked, "strategy", name);
  commands::set_option(asked, "op", op);
  if (ddof != 0 && !asked.chosen.op.is_centred())
    throw error("ddof is for " + operation_names(&operation::is_centred, "and"));
  asked.chosen.op = {asked.chosen.op.info(), ddof};
  asked.chosen.op.set_window(window);
  if (keyed) asked.chosen.op.set_keyed();
  asked.axis = axis;
  if (accumulate) commands::set_option(asked, "accumulate", *accumulate);
  if (round_to) commands::set_option(asked, "round-to", *round_to);
  commands::set_option(asked, "at", at);
  commands::set_option(asked, "backend", where);
  return asked;
}

study::question with_factor(study::question asked, const buffer& data, text type) {
  asked.with_array = array_of(data, type, "y");
  return asked;
}

study::question with_bias(study::question asked, const buffer& data, text type) {
  asked.bias_array = array_of(data, type, "bias");
  asked.chosen.op.set_biased();
  return asked;
}

study::question with_form(study::question asked, std::vector<std::uint64_t> shape,
                          bool needs_copy) {
  asked.chosen.form = {std::move(shape), needs_copy};
  return asked;
}

void require_packed(const buffer& data, std::size_t size, text type) {
  bool usable =
      data.itemsize() == size && reinterpret_cast<std::uintptr_t>(data.data()) % size == 0;
  std::int64_t step = 1;
  for (std::size_t d = data.ndim(); d-- != 0; step *= static_cast<std::int64_t>(data.shape(d))) {
    usable = usable && (data.shape(d) == 1 || data.stride(d) == step);
  }
  if (!usable && data.size() != 0)
    throw error("the buffer does not hold packed " + type + " values");
}

}  // namespace

dtype type_named(const std::string& name) { return commands::read_type({"dtype", name}); }

values values_of(const buffer& data, const std::string& type) {
  const values x{data.data(), type_named(type), data.size()};
  require_packed(data, size_of(x.type), type);
  return x;
}

slices slices_of(const buffer& data, const std::string& type) {
  if (data.ndim() != 3) throw error("the buffer must have three axes");
  return {values_of(data, type), data.shape(0), data.shape(1), data.shape(2)};
}

skipping skipping_named(const std::string& name, dtype type) {
  if (name == "nans") return {.all_nans = true};
  io::description info;
  info.type = type;
  info.has_gaps = name == "gaps";
  return study::gaps_of(info);
}

io::array array_of(const buffer& data, const std::string& type, const std::string& name) {
  if (type.starts_with('>')) {
    io::array copy = array_of(data, type.substr(1), name);
    copy.info.needs_copy = true;
    return copy;
  }
  if (const io::element_type* stored = io::find_element_type(type);
      stored != nullptr && stored->is_integer()) {
    require_packed(data, stored->bytes_of(1), type);
    io::request wanted;
    wanted.keep_remainders = true;
    const default_environment environment;
    io::array taken = io::take_array(data.data(), *stored,
                                     {data.shape_ptr(), data.shape_ptr() + data.ndim()}, wanted);
    taken.info.name = name;
    return taken;
  }
  io::array a;
  a.data = values_of(data, type);
  a.info.name = name;
  a.info.type = a.data.type;
  a.info.source_type = name_of(a.data.type);
  a.info.shape.assign(data.shape_ptr(), data.shape_ptr() + data.ndim());
  a.info.count = a.data.count;
  return a;
}

void without_gil(const std::function<void(progress&)>& work) {
  signal_watch watch;
  try {
    const nb::gil_scoped_release released;
    const default_environment environment;
    work(watch);
  } catch (const cancelled&) {
    watch.rethrow();
    throw;
  } catch (const std::out_of_range& bad_key) {
    throw error(bad_key.what());
  }
  // A sweep that is cancelled returns as usual.
  watch.rethrow();
}

void bind_question(nb::module_& m) {
  const nb::class_<study::question> opaque(m, "Question");
  m.def("question", question_of, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
        nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg());
  m.def("with_form", with_form, nb::keep_alive<0, 1>());
  m.def("with_factor", with_factor, nb::keep_alive<0, 2>());
  m.def("with_bias", with_bias, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>());
}

}  // namespace sumscope::python
