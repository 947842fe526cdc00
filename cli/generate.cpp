#include "study/generate.hpp"

#include <fmt/format.h>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "options.hpp"

namespace sumscope::cli {
namespace {

struct generate_settings {
  std::string spec;
  std::string path = "-";
  std::string format;
  dtype type = dtype::f32;
};

exit_status generate(const generate_settings& asked, console& terminal) {
  const io::sequence source(asked.spec, asked.type);
  const study::output_format format = study::choose_output_format(asked.format, asked.path);
  if (asked.path == "-") {
    study::write_generated(source, asked.type, format, terminal.output(), terminal);
    return exit_status::done;
  }
  study::output_file file(asked.path);
  study::write_generated(
      source, asked.type, format, [&](std::string_view bytes) { file.write(bytes); }, terminal);
  file.commit();
  if (!study::records_type(format, asked.type)) {
    terminal.note(fmt::format("{} does not record its type: read it with --dtype {}",
                              quote(asked.path), name_of(asked.type)));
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
        [&s](word v) { s.spec = v; }},
       {"-o,--output", "FILE", "Written whole or not at all. Default: standard output",
        [&s](word v) { s.path = v; }},
       {"--dtype", "T", "f16, bf16, f32 or f64. Default: f32",
        [&s](word v) { s.type = study::read_type("--dtype", v); }},
       {"--format", "F", "npy, safetensors, raw, text, csv or tsv. Default: by extension, or text",
        [&s](word v) { s.format = v; }}},
      [settings](console& terminal) { return generate(*settings, terminal); }};
}

}  // namespace sumscope::cli
