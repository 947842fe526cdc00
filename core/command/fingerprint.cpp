#include "compare/fingerprint.hpp"

#include "command/shared_options.hpp"
#include "command/terminal.hpp"
#include "report/compare/compare.hpp"

namespace sumscope::commands {
namespace {

struct fingerprint_settings : comparing_settings {
  bool whole_only = false;
};

}  // namespace

command fingerprint_command() {
  const auto settings = std::make_shared<fingerprint_settings>();
  std::vector<option> options = {
      {"FILE", "FILE", "A checkpoint, a model's folder, or any other INPUT",
       [settings](given v) { settings->reading.path = v.text; }},
      {"short", "", "Print only the whole checkpoint's digest",
       [settings](given) { settings->whole_only = true; }}};
  add_comparing_options(options, *settings);
  return {"fingerprint", "Print a digest of a checkpoint, and of each tensor with its exact sum",
          "  sumscope fingerprint model.pt\n"
          "  sumscope fingerprint --short model.safetensors\n"
          "  sumscope fingerprint last.ckpt --select 'state_dict.*'",
          options, [settings](terminal& out) {
            out.expect_input(settings->reading.path);
            const auto done = compare::fingerprint({settings->reading}, settings->wanted, out);
            out.notes(done.notes);
            if (settings->json) {
              report::write_fingerprint_json(done, out.output());
            } else {
              settings->whole_only ? out.print(done.digest + '\n')
                                   : out.show(report::fingerprint_document(done));
            }
            return exit_status::done;
          }};
}

}  // namespace sumscope::commands
