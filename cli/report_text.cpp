#include "report_text.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "layout.hpp"
#include "study/axis.hpp"
#include "study/wording.hpp"

namespace sumscope::cli {

std::string error_text(const study::deviation& error) {
  if (error.absolute.is_zero()) return "0";
  if (!error.absolute.finite) return error.correctly_rounded ? "overflow" : error.absolute.text(1);
  if (!error.ulps) return study::figure(error.absolute) + " abs";
  return std::abs(*error.ulps) < 0.01 ? "<0.01" : study::figure(*error.ulps);
}

std::string heading(const study::input_report& input) {
  const io::description& info = input.info;
  std::string text =
      fmt::format("{}: {}", printable(info.name),
                  study::counted(info.count, fmt::format("{} value", name_of(info.type))));
  if (info.source_type != name_of(info.type)) text += " from " + info.source_type;
  if (info.shape.size() > 1) text += ", shape " + study::shape_text(info.shape);
  if (info.skipped != 0) text += fmt::format(", {} missing", info.skipped);
  const std::size_t slices = study::slices_of({nullptr, info.type, info.count}, input).count();
  if (input.axis) {
    text +=
        fmt::format(", {} along axis {}", study::counted(slices, input.op_title()), *input.axis);
  }
  if (input.stat.is_spread()) text += fmt::format(", ddof {}", input.stat.ddof);
  if (input.with) text += ", with " + printable(input.with->name);
  text = paragraph(text);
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
