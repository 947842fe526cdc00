#include "widgets/prose.hpp"

#include "strings.hpp"

namespace sumscope::gui {
namespace {

QString bulleted(const QString& heading, const QStringList& htmlItems) {
  if (htmlItems.isEmpty()) return {};
  return headingHtml(heading) + "<ul><li>" + htmlItems.join("</li><li>") + "</li></ul>";
}

}  // namespace

QString proseStyle() {
  return "h4 { margin-top: 8px; margin-bottom: 3px } p { margin-top: 3px; margin-bottom: 3px }"
         "ul { margin-top: 0px; margin-bottom: 0px; margin-left: 16px; -qt-list-indent: 0 }"
         "li { margin-bottom: 3px } .spaced { padding-left: 7px; padding-right: 7px }";
}

QString headingHtml(const QString& text) {
  return text.isEmpty() ? text : "<h4>" + text.toHtmlEscaped() + "</h4>";
}

QString paragraphHtml(const QString& text) {
  return text.isEmpty() ? text : "<p>" + text.toHtmlEscaped() + "</p>";
}

QString problemHtml(const QString& text, const Theme& theme) {
  return QString("<p style='color: %1'>%2</p>").arg(theme.wrong.name(), text.toHtmlEscaped());
}

QString listHtml(const QString& heading, const QStringList& items) {
  QStringList escaped;
  for (const QString& item : items) escaped << item.toHtmlEscaped();
  return bulleted(heading, escaped);
}

QString findingsHtml(const QString& heading, const std::vector<finding>& findings) {
  QStringList items;
  for (const finding& found : findings) {
    QString item = qs(found.text).toHtmlEscaped();
    for (const std::string& detail : found.details)
      item += "<br>&nbsp;&nbsp;&nbsp;" + qs(detail).toHtmlEscaped();
    items << item;
  }
  return bulleted(heading, items);
}

Prose::Prose(const QString& name, QWidget* parent) : QTextBrowser(parent) {
  setObjectName(name);
  setFrameShape(QFrame::NoFrame);
  setOpenLinks(false);
  document()->setDefaultStyleSheet(proseStyle());
  document()->setDocumentMargin(10);
}

void Prose::setContent(const QString& html) {
  if (std::exchange(m_html, html) != html) setHtml(html);
}

}  // namespace sumscope::gui
