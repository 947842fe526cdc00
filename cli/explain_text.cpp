#include "explain_text.hpp"

#include <fmt/format.h>

#include "layout.hpp"
#include "report_text.hpp"

namespace sumscope::cli {
namespace {

constexpr std::size_t most_libraries_shown = 12;
constexpr std::size_t most_others_shown = 4;

std::string matches_table(const study::explanation& e) {
  table_rows rows;
  std::size_t libraries = 0;
  std::size_t others = 0;
  for (const study::order_match& m : e.matches) {
    if (m.library.empty() ? ++others > most_others_shown : ++libraries > most_libraries_shown) {
      continue;
    }
    rows.push_back({m.plans.front().how.text(), m.library_label(), m.where});
  }
  std::string out = table({{"simulated order"}, {"library"}, {"conditions"}}, rows, "  ");
  if (rows.size() < e.matches.size()) {
    out += fmt::format("  and {} more, which --json lists\n", e.matches.size() - rows.size());
  }
  return out;
}

}  // namespace

std::string explain_text(const study::explain_report& done) {
  std::string out;
  for (const study::input_report& input : done.data.inputs) {
    out += heading(input);
    if (done.data.inputs.size() == 1) continue;
    const auto& readings = done.explanations.front().readings;
    out += paragraph("printed: " + readings[&input - done.data.inputs.data()].printed);
  }
  for (const study::explanation& e : done.explanations) {
    out += '\n' + paragraph(e.headline);
    if (!e.matches.empty()) out += matches_table(e);
    out += findings_text(e.findings);
  }
  return out;
}

}  // namespace sumscope::cli
