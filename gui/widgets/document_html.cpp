#include "widgets/document_html.hpp"

#include "report/text/render.hpp"
#include "strings.hpp"
#include "widgets/prose.hpp"

namespace sumscope::gui {
namespace {

QString htmlOf(const report::paragraph& given) {
  using enum report::paragraph::role;
  const QString text = qs(given.label + given.text);
  if (given.kind == headline) return "<h3>" + text.toHtmlEscaped() + "</h3>";
  if (given.kind == heading) return headingHtml(text);
  if (given.kind == item) return listHtml({}, {text});
  return QString("<p style='margin-left:%1px'>").arg(14 * given.depth) + text.toHtmlEscaped() +
         "</p>";
}

}  // namespace

Table tableOf(const report::table& given) {
  Table table;
  table.rows.resize(std::ssize(given.rows));
  for (std::size_t column = 0; column < given.columns.size(); ++column) {
    if (!given.shows(column)) continue;
    table.header << qs(given.columns[column].title);
    for (qsizetype i = 0; i < table.rows.size(); ++i) {
      const report::table_row& row = given.rows[i];
      Cell cell{.text = qs(row.cells[column]), .isFaint = row.faint};
      if (given.columns[column].align == report::right) cell.number = cell.text.toDouble();
      if (column == 0) {
        cell.strategy = qs(row.strategy);
        cell.simulated = row.simulated;
      }
      table.rows[i].cells << cell;
    }
  }
  return table;
}

QString toHtml(const report::document& shown, const Theme& theme) {
  QString html;
  for (const report::block& block : shown.blocks) {
    if (const auto* paragraph = std::get_if<report::paragraph>(&block)) {
      html += htmlOf(*paragraph);
    } else if (const auto* table = std::get_if<report::table>(&block)) {
      html += toHtml(tableOf(*table), theme);
    } else if (!std::holds_alternative<report::section_break>(block)) {
      html += "<pre>" + qs(report::text_of({{block}})).toHtmlEscaped() + "</pre>";
    }
  }
  return html;
}

}  // namespace sumscope::gui
