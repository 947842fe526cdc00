#include "compare/repeat.hpp"

#include <csignal>

#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "report/compare/compare.hpp"

namespace sumscope::commands {
namespace {

struct repeat_settings : comparing_settings {
  compare::repeat_request asked;
};

exit_status run_repeat(repeat_settings& settings, terminal& out) {
  std::signal(SIGCHLD, SIG_DFL);  // If ignoring it was inherited, no exit status could be had.
  settings.asked.reading = settings.reading;
  settings.asked.wanted = settings.wanted;
  settings.asked.announce = [&](const std::string& title) { out.note(title); };
  out.keep_work();  // so that Ctrl-C ends the command
  const compare::repeat_report done = compare::repeat(settings.asked, out);
  out.notes(done.comparison.notes);
  if (settings.json) {
    report::write_repeat_json(done, out.output());
  } else {
    out.show(report::repeat_document(done));
  }
  return done.comparison.judged == compare::verdict::identical ? exit_status::done
                                                               : exit_status::no;
}

}  // namespace

command repeat_command() {
  const auto settings = std::make_shared<repeat_settings>();
  compare::repeat_request& asked = settings->asked;
  std::vector<option> options = {
      {"watch", "PATH",
       "The file or folder that the command writes. Default: what it writes in {run-folder}, which "
       "is empty for each run and is also in $SUMSCOPE_RUN_FOLDER; or else its standard output",
       [&](given v) {
         if (v.text.empty()) v.refuse("a path");
         asked.watch = v.text == "-" ? "" : v.text;
       }},
      runs_option(asked),
      environment_option(asked),
      {"keep", "FOLDER", "A new or empty folder for the outputs. Default: a new sumscope-runs-N",
       [&](given v) { asked.keep = v.text; }}};
  add_comparing_options(options, *settings);
  return {"repeat",
          "Run the command after -- several times, and compare what the runs write",
          "  sumscope repeat -- python train.py --output {run-folder}\n"
          "  sumscope repeat --runs 3 --watch model.pt -- python train.py --seed 1\n"
          "  sumscope repeat --env OMP_NUM_THREADS=1,2,4 --watch checkpoints -- python train.py\n"
          "  sumscope repeat -- ./simulate --steps 100",
          options,
          [settings](terminal& out) { return run_repeat(*settings, out); },
          [&](std::vector<std::string> words) { asked.command = std::move(words); }};
}

}  // namespace sumscope::commands
