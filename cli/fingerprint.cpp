#include "study/fingerprint.hpp"

#include "console.hpp"
#include "fingerprint_text.hpp"
#include "options.hpp"

namespace sumscope::cli {
namespace {

struct fingerprint_settings : comparing_settings {
  bool whole_only = false;
};

}  // namespace

command fingerprint_command() {
  const auto settings = std::make_shared<fingerprint_settings>();
  std::vector<option> options = {
      {"FILE", "FILE", "A checkpoint, a model's folder, or any other INPUT",
       [settings](word v) { settings->reading.path = v; }},
      {"--short", "", "Print only the whole checkpoint's digest",
       [settings](word) { settings->whole_only = true; }}};
  add_comparing_options(options, *settings);
  return {"fingerprint", "Print a digest of a checkpoint, and of each tensor with its exact sum",
          "  sumscope fingerprint model.pt\n"
          "  sumscope fingerprint --short model.safetensors\n"
          "  sumscope fingerprint last.ckpt --select 'state_dict.*'",
          options, [settings](console& terminal) {
            terminal.expect_input(settings->reading.path);
            const auto done = study::fingerprint({settings->reading}, settings->wanted, terminal);
            for (const std::string& note : done.notes) terminal.note(note);
            if (settings->json) {
              study::write_fingerprint_json(done, terminal.output());
            } else {
              terminal.print(settings->whole_only ? done.digest + '\n' : fingerprint_text(done));
            }
            return exit_status::done;
          }};
}

}  // namespace sumscope::cli
