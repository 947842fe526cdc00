#include "report/advise/advise.hpp"
#include "base/error.hpp"
#include "command/shared_options.hpp"
#include "command/terminal.hpp"

namespace sumscope::commands {
namespace {

struct advise_settings {
  shared_settings shared;
  study::demands wanted;
  std::optional<std::string> timings;
};

std::vector<option> options_of(advise_settings& settings) {
  std::vector<option> all = options_for(settings.wanted);
  all.push_back(
      {"timings", "FILE",
       "GPU times from elsewhere: the JSON of doctor --gpu, sweep, analyze or sumscope-bench",
       [&](given v) { settings.timings = v.text; }});
  for (option& o : all) o.group = "Demands";
  for (option& o : shared_options(settings.shared, "all that the target runs", true)) {
    all.push_back(std::move(o));
  }
  return all;
}

exit_status run(advise_settings& settings, terminal& out) {
  const shared_settings& shared = settings.shared;
  if (settings.timings) {
    if (*settings.timings == "-" && shared.input.path == "-") {
      throw error("INPUT and --timings cannot both be standard input");
    }
    settings.wanted.timings = study::read_results_file(*settings.timings);
  }
  out.expect_input(shared.input.path);
  const study::advice_report done =
      study::advise(shared.input, shared.asked, std::move(settings.wanted),
                    shared.json ? study::depth::full : study::depth::summary, out);
  out.notes(done.data.notes);
  if (shared.json) {
    report::write_advice_json(done, out.output());
  } else {
    out.show(report::advice_document(done));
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
          options_of(*settings), [settings](terminal& out) { return run(*settings, out); }};
}

}  // namespace sumscope::commands
