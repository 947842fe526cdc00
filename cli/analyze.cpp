#include "study/analyze.hpp"

#include "analyze_text.hpp"
#include "console.hpp"
#include "options.hpp"
#include "study/json.hpp"

namespace sumscope::cli {
namespace {

exit_status run_analyze(const shared_settings& settings, console& terminal) {
  terminal.expect_input(settings.input.path);
  const study::report done =
      study::analyze(settings.input, settings.asked,
                     settings.json ? study::depth::full : study::depth::summary, terminal);
  for (const std::string& note : done.notes) terminal.note(note);
  if (settings.json) {
    study::write_json(done, terminal.output());
  } else {
    terminal.print(analysis_text(done));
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
          [settings](console& terminal) { return run_analyze(*settings, terminal); }};
}

}  // namespace sumscope::cli
