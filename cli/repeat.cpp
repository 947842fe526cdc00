#include "study/repeat.hpp"

#include <csignal>

#include "base/number_text.hpp"
#include "console.hpp"
#include "diff_text.hpp"
#include "options.hpp"

namespace sumscope::cli {
namespace {

struct repeat_settings : comparing_settings {
  study::repeat_request asked;
};

exit_status run_repeat(repeat_settings& settings, console& terminal) {
  std::signal(SIGCHLD, SIG_DFL);  // If ignoring it was inherited, no exit status could be had.
  settings.asked.reading = settings.reading;
  settings.asked.wanted = settings.wanted;
  settings.asked.announce = [&](const std::string& title) { terminal.note(title); };
  terminal.keep_work();  // so that Ctrl-C ends the command
  const study::repeat_report done = study::repeat(settings.asked, terminal);
  for (const std::string& note : done.comparison.notes) terminal.note(note);
  if (settings.json) {
    study::write_repeat_json(done, terminal.output());
  } else {
    terminal.print(repeat_text(done));
  }
  return done.comparison.judged == study::verdict::identical ? exit_status::done : exit_status::no;
}

}  // namespace

command repeat_command() {
  const auto settings = std::make_shared<repeat_settings>();
  study::repeat_request& asked = settings->asked;
  std::vector<option> options = {
      {"--watch", "PATH",
       "The file or folder that the command writes. Default: what it writes in {run-folder}, which "
       "is empty for each run and is also in $SUMSCOPE_RUN_FOLDER; or else its standard output",
       [&](word v) {
         if (v.empty()) study::refuse_value("--watch", "a path", v);
         asked.watch = v == "-" ? "" : v;
       }},
      {"--runs", "N", "How many runs in all. Default: one for each value of --env, or 2",
       [&](word v) {
         asked.runs = parse_count(v);
         if (!asked.runs) study::refuse_value("--runs", "a number", v);
       }},
      {"--env", "NAME=A,B,...",
       "Give the runs these values of an environment variable in turn. Repeats",
       [&](word v) { asked.environment.push_back(study::varied_variable::parse(v)); }, true},
      {"--keep", "FOLDER", "A new or empty folder for the outputs. Default: a new sumscope-runs-N",
       [&](word v) { asked.keep = v; }}};
  add_comparing_options(options, *settings);
  return {"repeat",
          "Run the command after -- several times, and compare what the runs write",
          "  sumscope repeat -- python train.py --output {run-folder}\n"
          "  sumscope repeat --runs 3 --watch model.pt -- python train.py --seed 1\n"
          "  sumscope repeat --env OMP_NUM_THREADS=1,2,4 --watch checkpoints -- python train.py\n"
          "  sumscope repeat -- ./simulate --steps 100",
          options,
          [settings](console& terminal) { return run_repeat(*settings, terminal); },
          [&](std::vector<std::string> words) { asked.command = std::move(words); }};
}

}  // namespace sumscope::cli
