#include "widgets/table.hpp"

#include "report/sweep/sweep.hpp"
#include "strings.hpp"

namespace sumscope::gui {
namespace {

QString cellHtml(const Cell& cell, bool wraps, const Theme& theme) {
  QString html = cell.text.toHtmlEscaped();
  if (cell.isDigits) {
    const QString wrong = cell.text.mid(cell.firstWrong, cell.endWrong - cell.firstWrong);
    html = QString("<tt>%1<u style='color:%2; background-color:%3'>%4</u>%5</tt>")
               .arg(cell.text.left(cell.firstWrong).toHtmlEscaped(), theme.wrong.name(),
                    theme.wrongBackground.name(), wrong.toHtmlEscaped(),
                    cell.text.mid(cell.endWrong).toHtmlEscaped());
  }
  if (!cell.strategy.isEmpty()) {
    html.prepend(QString("<span style='color:%1'>%2</span> ")
                     .arg(theme.strategy(cell.strategy).colour.name(), cell.simulated ? "○" : "●"));
  }
  return QString("<td class='spaced' align='%1' style='color:%2; white-space:%3'>%4</td>")
      .arg(cell.number && !cell.isDigits ? "right" : "left",
           (cell.isFaint ? theme.faint : theme.text).name(), wraps ? "normal" : "pre", html);
}

}  // namespace

Cell exactCell(std::optional<double> number) {
  return {number ? exactText(*number) : QString(), number.value_or(0)};
}

Cell numericCell(const QString& text, double order) { return {text, order}; }

QByteArray toCsv(const Table& table) {
  QByteArray csv = table.header.join(',').toUtf8() + '\n';
  for (const TableRow& row : table.rows) {
    QByteArrayList cells;
    for (const Cell& cell : row.cells) {
      const bool isBare = cell.number || cell.text.isEmpty();
      cells << (isBare ? cell.text.toUtf8()
                       : QByteArray::fromStdString(report::csv_text(cell.text.toStdString())));
    }
    csv += cells.join(',') + '\n';
  }
  return csv;
}

QString toHtml(const Table& table, const Theme& theme) {
  if (table.rows.isEmpty()) return {};
  QString html = "<table cellspacing='0' cellpadding='3'><tr>";
  for (qsizetype i = 0; i < table.header.size(); ++i) {
    const Cell& first = table.rows[0].cells[i];
    html +=
        QString(
            "<th class='spaced' align='%1' style='background-color:%2; white-space:pre'>%3</th>")
            .arg(first.number && !first.isDigits ? "right" : "left", theme.grid.name(),
                 table.header[i].toHtmlEscaped());
  }
  for (const TableRow& row : table.rows) {
    html += "</tr><tr>";
    for (const Cell& cell : row.cells) {
      html += cellHtml(cell, cell.strategy.isEmpty() && !cell.number, theme);
    }
  }
  return html + "</tr></table>";
}

}  // namespace sumscope::gui
