// A study's sentences, as HTML and in a widget.
#pragma once

#include <QTextBrowser>

#include "plot/theme.hpp"
#include "report/finding.hpp"

namespace sumscope::gui {

/// For `QTextDocument::setDefaultStyleSheet`.
QString proseStyle();

QString headingHtml(const QString& text);
QString paragraphHtml(const QString& text);
QString problemHtml(const QString& text, const Theme& theme);
/// A heading and a list, or nothing for an empty list.
QString listHtml(const QString& heading, const QStringList& items);
QString findingsHtml(const QString& heading, const std::vector<finding>& findings);

/// Read-only text that can be selected. It follows no link and loads nothing.
class Prose : public QTextBrowser {
 public:
  explicit Prose(const QString& name, QWidget* parent = nullptr);

  /// Keeps the scroll position if the text is the same.
  void setContent(const QString& html);
  const QString& content() const { return m_html; }

 private:
  QString m_html;
};

}  // namespace sumscope::gui
