#include "report_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "console.hpp"
#include "layout.hpp"
#include "study/axis.hpp"
#include "study/captions.hpp"

namespace sumscope::cli {

std::string truth_line(const study::input_report& input) {
  if (!input.truth) return "";
  return paragraph(fmt::format("true {}: {}", study::truth_caption(input),
                               input.truth->text(input.truth_digits())));
}

std::string heading(const study::input_report& input) {
  return paragraph(study::input_caption(input)) + truth_line(input);
}

std::string findings_text(const std::vector<study::finding>& findings) {
  std::string text;
  for (const study::finding& f : findings) {
    text += paragraph(f.text, "- ");
    for (const std::string& detail : f.details) text += paragraph(detail, "    ");
  }
  return text;
}

void print_values(const study::report& done, console& terminal) {
  std::size_t name_width = 0;
  std::size_t strategy_width = 0;
  for (const study::input_report& input : done.inputs) {
    name_width = std::max(name_width, display_width(printable(input.info.name)));
    for (const study::result& r : input.results) {
      strategy_width = std::max(strategy_width, r.what.how.text().size());
    }
  }
  std::string text;
  for (const study::input_report& input : done.inputs) {
    for (const study::result& r : input.results) {
      std::string label;
      if (done.inputs.size() > 1) label += padded(printable(input.info.name), name_width + 2);
      if (input.results.size() > 1) label += padded(r.what.how.text(), strategy_width + 2);
      for (std::size_t i = 0; i < r.values.size(); ++i) {
        text += label;
        if (input.axis && !label.empty()) text += study::slice_text(i, input) + "  ";
        text += r.text(i) + '\n';
        if (text.size() < 65536) continue;
        terminal.print(text);
        text.clear();
      }
    }
  }
  terminal.print(text);
}

}  // namespace sumscope::cli
