#include <charconv>
#include <cmath>

#include "advise_text.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "options.hpp"

namespace sumscope::cli {
namespace {

struct advise_settings {
  shared_settings shared;
  study::demands wanted;
  std::optional<std::string> timings;
};

void set_budget(study::demands& wanted, bool absolute, word value) {
  if (wanted.budget) throw error("give --max-ulp or --max-error, not both");
  double limit = 0;
  const auto [end, status] = std::from_chars(value.data(), value.data() + value.size(), limit);
  if (status != std::errc{} || end != value.data() + value.size() || !std::isfinite(limit) ||
      std::signbit(limit)) {
    refuse(absolute ? "--max-error" : "--max-ulp", "a number, 0 or more", value);
  }
  wanted.budget = {limit, absolute};
}

void add_condition_names(condition_set& set, word value) {
  if (value.empty()) refuse("--same-across", "conditions such as threads,grid", value);
  for (const std::string_view name : split(value, ',')) set.insert(parse_condition(name));
}

// One of the three values of an enumeration.
template <class Enum>
Enum named(std::string_view option_name, word value) {
  std::vector<std::string> names;
  for (const Enum each : {Enum{0}, Enum{1}, Enum{2}}) {
    if (value == names.emplace_back(study::name_of(each))) return each;
  }
  refuse(option_name, join_words(names, "or"), value);
}

std::vector<option> options_of(advise_settings& settings) {
  study::demands& wanted = settings.wanted;
  std::vector<option> all = {
      {"--same-across", "C,...",
       "Conditions that must not change the bits: simd, offset, threads, ranks, grid, block, sms, "
       "run, shuffle",
       [&](word v) { add_condition_names(wanted.same_across, v); }, true},
      {"--max-ulp", "X", "The error budget, in ulps of the result",
       [&](word v) { set_budget(wanted, false, v); }},
      {"--max-error", "X", "The error budget, as an absolute error",
       [&](word v) { set_budget(wanted, true, v); }},
      {"--target", "cpu|gpu|both", "Where it must run; both means with the same bits. Default: cpu",
       [&](word v) { wanted.where = named<study::target>("--target", v); }},
      {"--code", "cpp|cuda|python", "The language of the code to paste. Default: by the target",
       [&](word v) { wanted.code = named<study::language>("--code", v); }},
      {"--timings", "FILE",
       "GPU times from elsewhere: the JSON of doctor --gpu, sweep, analyze or sumscope-bench",
       [&](word v) { settings.timings = v; }},
  };
  for (option& o : all) o.group = "Demands";
  for (option& o : shared_options(settings.shared, "all that the target runs")) {
    all.push_back(std::move(o));
  }
  return all;
}

exit_status run(advise_settings& settings, console& terminal) {
  const shared_settings& shared = settings.shared;
  if (settings.timings) {
    if (*settings.timings == "-" && shared.input.path == "-") {
      throw error("INPUT and --timings cannot both be standard input");
    }
    settings.wanted.timings = study::read_results_file(*settings.timings);
  }
  terminal.expect_input(shared.input.path);
  const study::advice_report done =
      study::advise(shared.input, shared.asked, std::move(settings.wanted),
                    shared.json ? study::depth::full : study::depth::summary, terminal);
  for (const std::string& note : done.data.notes) terminal.note(note);
  if (shared.json) {
    study::write_advice_json(done, terminal.output());
  } else if (!done.inputs.empty()) {
    terminal.print(advice_text(done));
  }
  return done.met() ? exit_status::done : exit_status::no;
}

}  // namespace

command advise_command() {
  const auto settings = std::make_shared<advise_settings>();
  return {"advise", "Name the fastest strategy that meets your demands, with code to paste",
          "  sumscope advise grads.npy --same-across threads,simd --max-ulp 4\n"
          "  sumscope advise model.safetensors --same-across shuffle --code python\n"
          "  sumscope advise batch.npy --axis -1 --op mean --max-error 1e-6 --target both\n"
          "  sumscope advise gen:normal,n=1e7 --target gpu --same-across run --timings h100.json",
          options_of(*settings),
          [settings](console& terminal) { return run(*settings, terminal); }};
}

}  // namespace sumscope::cli
