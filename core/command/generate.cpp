#include <fmt/format.h>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "io/generators/write.hpp"

namespace sumscope::commands {
namespace {

struct generate_settings {
  std::string spec;
  std::string path = "-";
  std::string format;
  dtype type = dtype::f32;
};

exit_status generate(const generate_settings& asked, terminal& out) {
  const io::sequence source(asked.spec, asked.type);
  const io::output_format format = io::choose_output_format(asked.format, asked.path);
  if (asked.path == "-") {
    io::write_generated(source, asked.type, format, out.output(), out);
    return exit_status::done;
  }
  output_file file(asked.path);
  io::write_generated(
      source, asked.type, format, [&](std::string_view bytes) { file.write(bytes); }, out);
  file.commit();
  if (!io::records_type(format, asked.type)) {
    out.note(fmt::format("{} does not record its type: read it with --dtype {}", quote(asked.path),
                         name_of(asked.type)));
  }
  return exit_status::done;
}

}  // namespace

command generate_command() {
  const auto settings = std::make_shared<generate_settings>();
  generate_settings& s = *settings;
  return {
      "generate",
      "Write seeded test data, with the same bits on any machine",
      "  sumscope generate normal,n=1e6,seed=1 -o normal.npy\n"
      "  sumscope generate uniform,shape=512x768 --dtype bf16 -o weights.safetensors\n"
      "  sumscope generate ill,n=100,cond=1e20 --dtype f64",
      {{"SPEC", "SPEC", "A generator from sumscope list, such as normal,n=1e6,seed=1",
        [&s](given v) { s.spec = v.text; }},
       output_option("Written whole or not at all. Default: standard output", s.path),
       {"dtype", "T", "f16, bf16, f32 or f64. Default: f32",
        [&s](given v) { s.type = read_type(v); }},
       {"format", "F", "npy, safetensors, raw, text, csv or tsv. Default: by extension, or text",
        [&s](given v) { s.format = v.text; }}},
      [settings](terminal& out) { return generate(*settings, out); }};
}

}  // namespace sumscope::commands
