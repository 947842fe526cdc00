#include "study/sweep.hpp"

#include <list>

#include "base/error.hpp"
#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "report/sweep/sweep.hpp"

namespace sumscope::commands {
namespace {

struct sweep_settings {
  shared_settings shared;
  study::sweep_question what;
  bool timing = true;
  std::optional<std::string> csv;  // its own file, or empty
  std::string output = "-";
};

enum class form : std::uint8_t { text, json, csv };

struct destination {
  form kind;
  std::string path;  // `-` is standard output
};

std::vector<destination> destinations(const sweep_settings& s) {
  std::vector<destination> all;
  const bool csv_apart = s.csv && !s.csv->empty() && *s.csv != "-" && *s.csv != s.output;
  if (csv_apart) all.push_back({form::csv, *s.csv});
  const bool csv = s.csv && !csv_apart;
  if (csv && s.shared.json) {
    throw error("--json and --csv cannot share one output; write one of them with --csv FILE");
  }
  const bool by_name = !csv && !s.shared.json;
  const form kind = s.shared.json || (by_name && s.output.ends_with(".json")) ? form::json
                    : csv || s.output.ends_with(".csv")                       ? form::csv
                                                                              : form::text;
  all.push_back({kind, s.output});
  if (s.output != "-" && kind != form::text) all.push_back({form::text, "-"});
  return all;
}

void write(const study::sweep_report& done, form kind, bool colour, const byte_sink& sink) {
  if (kind == form::json) return report::write_sweep_json(done, sink);
  if (kind == form::csv) return report::write_sweep_csv(done, sink);
  sink(report::text_of(report::sweep_document(done), colour));
}

exit_status sweep(const sweep_settings& s, terminal& out) {
  const std::vector<destination> outputs = destinations(s);
  // A file that cannot be written should say so before the work.
  std::list<output_file> files;
  for (const destination& d : outputs) {
    if (d.path != "-") files.emplace_back(d.path);
  }
  study::sweep_question what = s.what;
  what.asked = s.shared.asked;
  what.bounds = outputs.front().kind != form::text;
  if (!s.timing) what.timing_seconds = 0;

  out.expect_input(s.shared.input.path);
  study::sweep_listener listener;
  listener.row = [&](const auto&, const auto&) { out.keep_work(); };
  const study::sweep_report done = study::sweep(s.shared.input, what, listener, out);
  if (!done.complete && done.row_count() == 0) return exit_status::interrupted;
  out.notes(done.found.notes);
  if (!done.complete) out.note(report::interruption_text(done));

  // Files first, so that a closed pipe does not cost them.
  auto file = files.begin();
  for (const destination& d : outputs) {
    if (d.path == "-") {
      write(done, d.kind, out.takes_colour(), out.output());
      continue;
    }
    write(done, d.kind, false, [&](std::string_view bytes) { file->write(bytes); });
    (file++)->commit();
  }
  return done.complete ? exit_status::done : exit_status::interrupted;
}

}  // namespace

command sweep_command() {
  const auto settings = std::make_shared<sweep_settings>();
  sweep_settings& s = *settings;
  std::vector<option> options =
      shared_options(s.shared, "those that depend on what is swept, and fixed and exact");
  options.insert(
      options.begin() + 1,
      {"over", "NAME=VALUES",
       "A condition from sumscope list, or a generator's n or cond, with a list of values and "
       "ranges: a..b, a..b:step, a..b*factor. Repeats. Default: shuffle=0..31, or 0..7 "
       "on a large input",
       [&s](given v) { s.what.over.add(v.text); }, true});
  options.insert(
      options.end(),
      {{"csv", "[FILE]", "Print CSV, or write it to FILE", [&s](given v) { s.csv = v.text; }},
       output_option("Written whole or not at all; .json and .csv choose the format", s.output),
       {"no-timing", "", "Take no times", [&s](given) { s.timing = false; }},
       {"timing-seconds", "S", "About the most that the timings may take. Default: 10",
        [&s](given v) { s.what.timing_seconds = read_amount(v); }}});
  return {"sweep", "Cross strategies with conditions: what moves the bits, and how far",
          "  sumscope sweep data.npy --over offset=0..15 --over simd=128,256,512\n"
          "  sumscope sweep gen:normal,n=1e6 --strategy gpu-block-atomic --over run=0..9999\n"
          "  sumscope sweep data.npy --over threads=1..8 --at offset=3 --csv threads.csv\n"
          "  sumscope sweep gen:ill --over 'n=1e3..1e6*10' --over 'cond=1e2..1e12*100' --json",
          std::move(options), [settings](terminal& out) { return sweep(*settings, out); }};
}

}  // namespace sumscope::commands
