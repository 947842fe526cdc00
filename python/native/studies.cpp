// The studies of an array in memory.
#include "arguments.hpp"
#include "base/error.hpp"
#include "command/options.hpp"
#include "io/keys.hpp"
#include "report/advise/advise.hpp"
#include "report/analyze/analyze.hpp"
#include "report/explain/explain.hpp"
#include "report/json/results.hpp"
#include "report/sweep/sweep.hpp"
#include "study/closeness.hpp"

namespace sumscope::python {
namespace {

using text = const std::string&;
using texts = const std::vector<std::string>&;

/// A column's name, whether it holds integers, and its cell for each key.
using key_cells = std::tuple<std::string, bool, std::vector<std::optional<std::string>>>;

/// `data` has `skipped` gaps.
io::array study_input(const buffer& data, text type, text name, std::uint64_t skipped) {
  io::array input;
  without_gil([&](progress&) { input = array_of(data, type, name); });
  input.info.skipped = skipped;
  input.info.has_gaps = skipped != 0;
  return input;
}

/// Each of `numbers` is the place of a key in `columns`.
void set_keys(io::array& input, const index_buffer& numbers,
              const std::vector<key_cells>& columns) {
  const auto held = std::make_shared<index_buffer>(numbers);
  io::row_keys keys{{}, {numbers.data(), numbers.size()}, held};
  for (const auto& [name, integers, cells] : columns)
    keys.columns.push_back({name, integers, cells});
  input.info.keys = std::make_shared<io::row_keys>(std::move(keys));
}

page analyze(const io::array& input, const study::question& asked) {
  page out;
  without_gil([&](progress& monitor) {
    const study::data_report done = study::analyze(input, asked, monitor);
    out = page_of(report::analysis_document(done),
                  [&](const byte_sink& sink) { report::write_json(done, sink); });
  });
  return out;
}

page sweep(const io::array& input, const study::question& asked, texts over,
           double timing_seconds) {
  study::sweep_question what{asked, {}, timing_seconds};
  for (text dimension : over) what.over.add(dimension);
  page out;
  without_gil([&](progress& monitor) {
    const study::sweep_report done = study::sweep(input, what, {}, monitor);
    if (!done.complete) return;
    out = page_of(report::sweep_document(done),
                  [&](const byte_sink& sink) { report::write_sweep_json(done, sink); });
  });
  return out;
}

page explain(const std::vector<io::array>& inputs, const study::question& asked, texts printed,
             bool exhaustive, bool by_number) {
  page out;
  without_gil([&](progress& monitor) {
    const study::explain_report done =
        study::explain(inputs, {asked, printed, exhaustive, by_number}, monitor);
    out = page_of(report::explain_document(done),
                  [&](const byte_sink& sink) { report::write_explain_json(done, sink); });
  });
  return out;
}

page advise(const io::array& input, const study::question& asked, texts same_across,
            std::optional<double> budget, bool absolute, text target, text code,
            const std::optional<std::string>& timings) {
  study::demands wanted;
  for (text each : same_across) commands::set_option(wanted, "same-across", each);
  if (budget) wanted.budget = {*budget, absolute};
  commands::set_option(wanted, "target", target);
  commands::set_option(wanted, "code", code);
  page out;
  without_gil([&](progress& monitor) {
    if (timings) wanted.timings = study::read_results_file(*timings);
    const study::advice_report done = study::advise(input, asked, std::move(wanted), monitor);
    out = page_of(report::advice_document(done),
                  [&](const byte_sink& sink) { report::write_advice_json(done, sink); });
  });
  return out;
}

/// For the slices along the middle axis of three: how many are too far off, and for the worst, its
/// index, true result, error and tolerance.
std::tuple<std::uint64_t, std::uint64_t, std::string, std::string, double> closeness(
    const buffer& data, text type, const buffer& results, const study::question& asked,
    bool shallow, bool rigorous) {
  const values found = values_of(results, "f64");
  const slices x = slices_of(data, type);
  if (found.count != x.count()) throw error("there must be one result for each slice");
  const dtype accumulator = asked.chosen.accumulate.value_or(default_accumulator(x.all.type));
  const arithmetic types{accumulator, asked.chosen.round_to.value_or(accumulator),
                         asked.chosen.op.end()};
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
  std::vector<strategy> listed = strategy::all();
  std::ranges::copy(strategy::all_others(), std::back_inserter(listed));
  std::vector<listing> all;
  for (const strategy& how : listed) {
    std::vector<std::string> names;
    for (const condition c : how.info().depends_on.members()) names.emplace_back(name_of(c));
    all.emplace_back(how.text(), names, how.info().library != nullptr);
  }
  return all;
}

auto operations() {
  constexpr const char* rules[] = {"values", "products", "deviations"};
  std::vector<std::tuple<std::string, std::string, bool, bool, bool, bool, bool>> all;
  for (const operation op : all_operations()) {
    all.emplace_back(op.name(), rules[static_cast<int>(op.info().terms)], op.takes_two(),
                     op.end() == ending::mean, op.takes_root(), op.per_slice(), op.takes_groups());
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
  const nb::class_<io::array> opaque(m, "Input");
  m.def("study_input", study_input, nb::keep_alive<0, 1>());
  m.def("set_keys", set_keys);
  m.def("analyze", analyze);
  m.def("sweep", sweep);
  m.def("advise", advise, any, any, any, nb::arg().none(), any, any, any, nb::arg().none());
  m.def("explain", explain);
  m.def("closeness", closeness);
  m.def("operations", operations);
  m.def("strategies", strategies);
}

}  // namespace sumscope::python
