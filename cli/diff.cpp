#include "console.hpp"
#include "diff_text.hpp"
#include "options.hpp"

namespace sumscope::cli {
namespace {

struct diff_settings : comparing_settings {
  std::string a, b;
  bool all = false;
};

exit_status run_diff(const diff_settings& settings, console& terminal) {
  study::checkpoint_source a{settings.reading};
  study::checkpoint_source b{settings.reading};
  a.file.path = settings.a;
  b.file.path = settings.b;
  for (const std::string& path : {settings.a, settings.b}) terminal.expect_input(path);
  const study::diff_report done = study::diff(a, b, settings.wanted, terminal);
  for (const std::string& note : done.notes) terminal.note(note);
  if (settings.json) {
    study::write_diff_json(done, terminal.output());
  } else {
    terminal.print(diff_text(done, settings.all));
  }
  return done.judged == study::verdict::identical ? exit_status::done : exit_status::no;
}

}  // namespace

command diff_command() {
  const auto settings = std::make_shared<diff_settings>();
  std::vector<option> options = {
      {"A", "A", "A checkpoint, any other INPUT, or a folder of checkpoints",
       [settings](word v) { settings->a = v; }},
      {"B", "B", "What to compare it with", [settings](word v) { settings->b = v; }},
      {"--all", "", "List every tensor and step that differs, however many",
       [settings](word) { settings->all = true; }}};
  add_comparing_options(options, *settings);
  return {"diff", "Say whether two checkpoints or runs agree, and how large the gap is",
          "  sumscope diff first/model.pt second/model.pt\n"
          "  sumscope diff first/ second/\n"
          "  sumscope diff a.ckpt b.ckpt --ignore 'optimizer*' --json",
          options, [settings](console& terminal) { return run_diff(*settings, terminal); }};
}

}  // namespace sumscope::cli
