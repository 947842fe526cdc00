#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "report/compare/compare.hpp"

namespace sumscope::commands {
namespace {

struct diff_settings : comparing_settings {
  std::string a, b;
  bool all = false;
};

exit_status run_diff(const diff_settings& settings, terminal& out) {
  compare::checkpoint_source a{settings.reading};
  compare::checkpoint_source b{settings.reading};
  a.file.path = settings.a;
  b.file.path = settings.b;
  for (const std::string& path : {settings.a, settings.b}) out.expect_input(path);
  const compare::diff_report done = compare::diff(a, b, settings.wanted, out);
  out.notes(done.notes);
  if (settings.json) {
    report::write_diff_json(done, out.output());
  } else {
    out.show(report::diff_document(done, settings.all));
  }
  return done.judged == compare::verdict::identical ? exit_status::done : exit_status::no;
}

}  // namespace

command diff_command() {
  const auto settings = std::make_shared<diff_settings>();
  std::vector<option> options = {
      {"A", "A", "A checkpoint, any other INPUT, or a folder of checkpoints",
       [settings](given v) { settings->a = v.text; }},
      {"B", "B", "What to compare it with", [settings](given v) { settings->b = v.text; }},
      {"key", "COLUMN", "Pair the rows of two tables by this column, not by their order. Repeats",
       [settings](given v) { settings->wanted.keys.emplace_back(v.text); }, true},
      {"all", "", "List every tensor and step that differs, however many",
       [settings](given) { settings->all = true; }}};
  add_comparing_options(options, *settings);
  return {"diff", "Say whether two checkpoints or runs agree, and how large the gap is",
          "  sumscope diff first/model.pt second/model.pt\n"
          "  sumscope diff first/ second/\n"
          "  sumscope diff a.parquet b.parquet --key region --key day\n"
          "  sumscope diff a.ckpt b.ckpt --ignore 'optimizer*' --json",
          options, [settings](terminal& out) { return run_diff(*settings, out); }};
}

}  // namespace sumscope::commands
