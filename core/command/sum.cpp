#include "study/sum.hpp"

#include <fmt/format.h>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "report/json/results.hpp"
#include "report/values.hpp"

namespace sumscope::commands {
namespace {

struct sum_settings {
  shared_settings shared;
  std::string output = "-";
};

void note_what_is_not_kept(const study::input_report& input, io::output_format format,
                           const std::string& path, terminal& out) {
  using enum io::output_format;
  if (format != npy && format != safetensors && format != raw) return;
  const dtype type = input.results.front().what.types.round_to;
  if (!io::records_type(format, type)) {
    out.note(fmt::format("{} does not record its type: read it with --dtype {}", quote(path),
                         name_of(type)));
  }
  if (input.op.has_keys()) {
    out.note(quote(path) +
             " has the values alone, in the order of the sorted keys; a .csv has the keys too");
  }
}

exit_status run_sum(const sum_settings& settings, terminal& out) {
  const auto& [input, asked, json] = settings.shared;
  const std::string& path = settings.output;
  const bool as_json = json || path.ends_with(".json");
  // A file that cannot be written should say so before the work.
  const io::output_format format = io::choose_output_format("", as_json ? "" : path);
  std::optional<output_file> file;
  if (path != "-") file.emplace(path);
  const byte_sink sink = file ? [&](std::string_view bytes) { file->write(bytes); } : out.output();

  out.expect_input(input.path);
  const study::data_report done = study::sum(input, asked, out);
  out.notes(done.notes);
  const auto watched = [&](std::string_view bytes) {
    if (file) out.report("writing", -1);
    sink(bytes);
  };
  as_json ? report::write_json(done, watched) : report::write_values(done, format, watched);
  if (file) file->commit();
  if (!done.inputs.empty()) note_what_is_not_kept(done.inputs.front(), format, path, out);
  return exit_status::done;
}

}  // namespace

command sum_command() {
  const auto settings = std::make_shared<sum_settings>();
  std::vector<option> options = shared_options(settings->shared, "exact");
  options.push_back(
      output_option("Written whole or not at all: .npy, .safetensors, .csv, .tsv, .json or text",
                    settings->output));
  return {
      "sum", "Print a " + operation_names() + ", correctly rounded by default",
      "  sumscope sum prices.csv --select total\n"
      "  sumscope sum batch.npy --axis -1 --op mean --strategy fixed\n"
      "  sumscope sum prices.csv --select count --op dot --with prices.csv --with-select price\n"
      "  sumscope sum x.npy --op matmul --with w.npy --with-transposed -o y.npy\n"
      "  sumscope sum sales.csv --by region --by year -o totals.csv\n"
      "  sumscope sum signal.npy --op std --window 50 -o spread.npy\n"
      "  sumscope sum gen:normal,n=1e6 --strategy simd --at simd=128,offset=3\n"
      "  printf '1e100\\n1\\n-1e100\\n' | sumscope sum -",
      std::move(options), [settings](terminal& out) { return run_sum(*settings, out); }};
}

}  // namespace sumscope::commands
