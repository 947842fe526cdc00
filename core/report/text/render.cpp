#include "report/text/render.hpp"

#include "report/text/layout.hpp"
#include "report/text/plots.hpp"

namespace sumscope::report {
namespace {

struct text_renderer {
  bool colour;

  static std::string indent(std::size_t depth) { return padded("", 2 * depth); }

  std::string operator()(const paragraph& p) const {
    return wrapped(p.text,
                   indent(p.depth) + (p.kind == paragraph::role::item ? "- " : "") + p.label);
  }

  std::string operator()(const table& t) const {
    table_rows rows;
    rows.reserve(t.rows.size());
    for (const table_row& row : t.rows) rows.push_back(row.cells);
    return tabulated(t.columns, rows, indent(t.depth));
  }

  std::string operator()(const heat_map& map) const { return draw(map, colour); }
  std::string operator()(const bar_chart& h) const { return draw(h.bars, h.titles, colour); }
  std::string operator()(const verbatim& v) const { return v.text; }
  std::string operator()(section_break /*unused*/) const { return "\n"; }
};

}  // namespace

std::string text_of(const document& shown, bool colour) {
  std::string text;
  for (const block& each : shown.blocks) text += std::visit(text_renderer{colour}, each);
  return text;
}

}  // namespace sumscope::report
