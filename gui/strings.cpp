#include "strings.hpp"

#include <QDir>
#include <algorithm>

#include "base/number_text.hpp"
#include "base/text.hpp"

namespace sumscope::gui {

QStringList listOf(const std::vector<std::string>& texts) {
  QStringList list;
  for (const std::string& text : texts) list << qs(text);
  return list;
}

QString displayed(const QString& text) { return qs(printable(text.toStdString())); }

QString plainTip(const QString& text) {
  return text.isEmpty() ? text : "<qt>" + text.toHtmlEscaped() + "</qt>";
}

QString detailTip(const QString& heading, const QList<std::pair<QString, QString>>& lines) {
  QString html = "<qt><p style='white-space:pre; margin-bottom:3px'><b>" + heading.toHtmlEscaped() +
                 "</b></p><table style='white-space:pre'>";
  for (const auto& [label, value] : lines) {
    if (value.isEmpty()) continue;
    html += "<tr><td>" + label.toHtmlEscaped() + "&nbsp;&nbsp;</td><td>" + value.toHtmlEscaped() +
            "</td></tr>";
  }
  return html + "</table></qt>";
}

QString absoluteInput(const QString& text) {
  if (text.trimmed().isEmpty()) return {};
  if (text.startsWith("gen:")) return text;
  return QFileInfo(text.startsWith("~/") ? QDir::homePath() + text.mid(1) : text)
      .absoluteFilePath();
}

QString shellWord(const QString& word) {
  const auto isSafe = [](QChar c) {
    return c.unicode() < 128 && (c.isLetterOrNumber() || QStringView(u"_-+=.,:/@%").contains(c));
  };
  if (!word.isEmpty() && std::ranges::all_of(word, isSafe)) return word;
  return '\'' + QString(word).replace('\'', "'\\''") + '\'';
}

QString exactText(double value) { return qs(shortest_text(value, dtype::f64)); }

}  // namespace sumscope::gui
