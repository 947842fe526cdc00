#include "report_text.hpp"

#include <fmt/core.h>

#include "layout.hpp"
#include "study/axis.hpp"
#include "study/captions.hpp"

namespace sumscope::cli {

std::string error_text(const study::deviation& error) {
  return study::error_cell(error.absolute, error.ulps, error.correctly_rounded);
}

std::string heading(const study::input_report& input) {
  const io::description& info = input.info;
  const std::size_t slices = study::slices_of({nullptr, info.type, info.count}, input).count();
  std::string text = paragraph(study::input_caption(input));
  if (!input.truth) return text;
  return text + paragraph(fmt::format("true {}{}: {}", input.op_title(),
                                      slices > 1 ? " of the worst slice, " +
                                                       study::slice_text(input.worst_slice, input)
                                                 : "",
                                      input.truth->text(input.truth_digits())));
}

std::string findings_text(const std::vector<study::finding>& findings) {
  std::string text;
  for (const study::finding& f : findings) {
    text += paragraph(f.text, "- ");
    for (const std::string& detail : f.details) text += paragraph(detail, "    ");
  }
  return text;
}

}  // namespace sumscope::cli
