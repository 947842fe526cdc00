// The studies of an array in memory.
#include "arguments.hpp"
#include "base/error.hpp"
#include "cli/advise_text.hpp"
#include "cli/analyze_text.hpp"
#include "cli/explain_text.hpp"
#include "cli/sweep_text.hpp"
#include "study/closeness.hpp"
#include "study/json.hpp"
#include "study/options.hpp"
#include "study/sweep/export.hpp"

namespace sumscope::python {
namespace {

using text = const std::string&;
using texts = const std::vector<std::string>&;

page analyze(const buffer& data, text type, text name, const study::question& asked) {
  page out;
  without_gil([&](progress& monitor) {
    const study::report done = study::analyze(array_of(data, type, name), asked, monitor);
    study::write_json(done, appending_to(std::get<0>(out)));
    std::get<1>(out) = cli::analysis_text(done);
  });
  return out;
}

page sweep(const buffer& data, text type, text name, const study::question& asked, texts over,
           double timing_seconds) {
  study::sweep_question what{asked, {}, timing_seconds};
  for (text dimension : over) what.over.add(dimension);
  page out;
  without_gil([&](progress& monitor) {
    const study::sweep_report done = study::sweep(array_of(data, type, name), what, {}, monitor);
    if (!done.complete) return;
    study::write_sweep_json(done, appending_to(std::get<0>(out)));
    std::get<1>(out) = cli::sweep_text(done, false);
  });
  return out;
}

/// Each input is its data, its type and its name.
page explain(const std::vector<std::tuple<buffer, std::string, std::string>>& inputs,
             const study::question& asked, texts printed, bool exhaustive) {
  std::vector<io::array> arrays;
  arrays.reserve(inputs.size());
  for (const auto& [data, type, name] : inputs) arrays.push_back(array_of(data, type, name));
  page out;
  without_gil([&](progress& monitor) {
    const study::explain_report done =
        study::explain(std::move(arrays), {asked, printed, exhaustive}, monitor);
    study::write_explain_json(done, appending_to(std::get<0>(out)));
    std::get<1>(out) = cli::explain_text(done);
  });
  return out;
}

page advise(const buffer& data, text type, text name, const study::question& asked,
            texts same_across, std::optional<double> budget, bool absolute, text target, text code,
            const std::optional<std::string>& timings) {
  study::demands wanted;
  for (text each : same_across) study::set_option(wanted, "same_across", each);
  if (budget) wanted.budget = {*budget, absolute};
  study::set_option(wanted, "target", target);
  study::set_option(wanted, "code", code);
  page out;
  without_gil([&](progress& monitor) {
    if (timings) wanted.timings = study::read_results_file(*timings);
    const study::advice_report done =
        study::advise(array_of(data, type, name), asked, std::move(wanted), monitor);
    study::write_advice_json(done, appending_to(std::get<0>(out)));
    std::get<1>(out) = cli::advice_text(done);
  });
  return out;
}

/// For the slices along the middle axis of three: how many are too far off, and for the worst, its
/// index, true result, error and tolerance.
std::tuple<std::uint64_t, std::uint64_t, std::string, std::string, double> closeness(
    const buffer& data, text type, const buffer& results, const study::question& asked,
    bool shallow, bool rigorous) {
  const values found = values_of(results, "f64");
  if (data.ndim() != 3 || found.count != data.shape(0) * data.shape(2)) {
    throw error("there must be one result for each slice");
  }
  const slices x{values_of(data, type), data.shape(0), data.shape(1), data.shape(2)};
  const dtype accumulator = asked.chosen.accumulate.value_or(default_accumulator(x.all.type));
  const arithmetic types{accumulator, asked.chosen.round_to.value_or(accumulator), asked.chosen.op};
  study::closeness done;
  without_gil([&](progress& monitor) {
    done = study::judge_closeness(x, {found.as<double>(), found.count}, types,
                                  {.shallow = shallow, .rigorous = rigorous}, monitor);
  });
  return {done.failing, done.slice, done.truth.text(17), done.error.text(3), done.tolerance};
}

/// A strategy, the conditions that its bits depend on, and whether it models a library.
using listing = std::tuple<std::string, std::vector<std::string>, bool>;

std::vector<listing> strategies() {
  std::vector<listing> all;
  for (const strategy& how : strategy::all()) {
    std::vector<std::string> names;
    for (const condition c : how.info().depends_on.members()) names.emplace_back(name_of(c));
    all.emplace_back(how.text(), names, how.info().library != nullptr);
  }
  return all;
}

}  // namespace

void bind_studies(nb::module_& m) {
  const nb::arg any;
  m.def(
      "thorough",
      [](study::question asked) {
        asked.thorough = true;
        return asked;
      },
      nb::keep_alive<0, 1>());
  m.def("analyze", analyze);
  m.def("sweep", sweep);
  m.def("advise", advise, any, any, any, any, any, nb::arg().none(), any, any, any,
        nb::arg().none());
  m.def("explain", explain);
  m.def("closeness", closeness);
  m.def("strategies", strategies);
}

}  // namespace sumscope::python
