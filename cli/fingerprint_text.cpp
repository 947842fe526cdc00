#include "fingerprint_text.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "layout.hpp"
#include "study/axis.hpp"
#include "study/diff_cells.hpp"

namespace sumscope::cli {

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

}  // namespace sumscope::cli
