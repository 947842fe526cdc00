#include "advise_text.hpp"
#include "base/error.hpp"
#include "console.hpp"
#include "options.hpp"

namespace sumscope::cli {
namespace {

struct advise_settings {
  shared_settings shared;
  study::demands wanted;
  std::optional<std::string> timings;
};

std::vector<option> options_of(advise_settings& settings) {
  study::demands& wanted = settings.wanted;
  std::vector<option> all = {
      option_for(wanted, "--same-across", "C,...",
                 "Conditions that must not change the bits: simd, offset, threads, ranks, grid, "
                 "block, sms, "
                 "run, shuffle; or batch",
                 true),
      option_for(wanted, "--max-ulp", "X", "The error budget, in ulps of the result"),
      option_for(wanted, "--max-error", "X", "The error budget, as an absolute error"),
      option_for(wanted, "--target", "cpu|gpu|both",
                 "Where it must run; both means with the same bits. Default: cpu"),
      option_for(wanted, "--code", "cpp|cuda|python",
                 "The language of the code to paste. Default: by the target"),
      {"--timings", "FILE",
       "GPU times from elsewhere: the JSON of doctor --gpu, sweep, analyze or sumscope-bench",
       [&](word v) { settings.timings = v; }},
  };
  for (option& o : all) o.group = "Demands";
  for (option& o : shared_options(settings.shared, "all that the target runs", true)) {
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
