#include "study/analyze.hpp"

#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "report/analyze/analyze.hpp"
#include "report/json/results.hpp"

namespace sumscope::commands {
namespace {

exit_status run_analyze(const shared_settings& settings, terminal& out) {
  out.expect_input(settings.input.path);
  const study::data_report done =
      study::analyze(settings.input, settings.asked,
                     settings.json ? study::depth::full : study::depth::summary, out);
  out.notes(done.notes);
  if (settings.json) {
    report::write_json(done, out.output());
  } else {
    out.show(report::analysis_document(done));
  }
  return exit_status::done;
}

}  // namespace

command analyze_command() {
  const auto settings = std::make_shared<shared_settings>();
  return {"analyze", "Show each strategy's error, bound and speed, then why, and what to use",
          "  sumscope analyze model.safetensors\n"
          "  sumscope analyze model.safetensors --select pooler.dense.weight --convert bf16\n"
          "  sumscope analyze batch.npy --axis 0 --op mean --json\n"
          "  sumscope analyze gen:ill,n=1e5,cond=1e6 --strategy naive --strategy kahan",
          shared_options(*settings, "all", true),
          [settings](terminal& out) { return run_analyze(*settings, out); }};
}

}  // namespace sumscope::commands
