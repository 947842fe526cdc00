#include "study/fingerprint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "console.hpp"
#include "diff_text.hpp"
#include "fingerprint_text.hpp"
#include "layout.hpp"
#include "options.hpp"
#include "study/axis.hpp"
#include "study/diff_cells.hpp"

namespace sumscope::cli {
namespace {

struct fingerprint_settings : comparing_settings {
  bool whole_only = false;
};

}  // namespace

// The file's name is left out, so that equal checkpoints print equal text.
std::string fingerprint_text(const study::fingerprint_report& done) {
  std::size_t widths[3] = {};
  std::vector<std::array<std::string, 3>> cells;
  for (const study::tensor_fingerprint& t : done.tensors) {
    cells.push_back(
        {study::tensor_label(t.name), printable(t.form.type), study::shape_text(t.form.shape)});
    for (int k = 0; k < 3; ++k) widths[k] = std::max(widths[k], display_width(cells.back()[k]));
  }
  std::string text = done.digest + "\n\n";
  for (std::size_t i = 0; i < cells.size(); ++i) {
    text += done.tensors[i].digest + "  ";
    for (int k = 0; k < 3; ++k) text += padded(cells[i][k], std::min(widths[k], page_width)) + "  ";
    text += "sum " + done.tensors[i].sum.value_or("none") + '\n';
  }
  return text;
}

command fingerprint_command() {
  const auto settings = std::make_shared<fingerprint_settings>();
  std::vector<option> options = {
      {"FILE", "FILE", "A checkpoint, a model's folder, or any other INPUT",
       [settings](const std::string& v) { settings->reading.path = v; }},
      {"--short", "", "Print only the whole checkpoint's digest",
       [settings](const std::string&) { settings->whole_only = true; }}};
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
