// Small widgets that report what the user does, and take a value without reporting it.
#pragma once

#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <functional>

namespace sumscope::gui {

using TextSink = std::function<void(const QString&)>;

struct Choice {
  QString value;
  QString label;
};

class ChoiceBox : public QComboBox {
 public:
  ChoiceBox(const QString& name, const QList<Choice>& choices, const TextSink& chosen);

  void setChoices(const QList<Choice>& choices);
  /// A value that is not among the choices is added.
  void setValue(const QString& value);

 protected:
  /// Scrolling the side panel must not change what passes under the pointer.
  void wheelEvent(QWheelEvent* event) override;
};

/// Each value as its own label.
QList<Choice> choicesOf(const QStringList& values);

/// Reports its text on Enter, on leaving it, and after a pause in typing.
class TextField : public QLineEdit {
 public:
  TextField(const QString& name, const QString& placeholder, const TextSink& entered);

  /// Leaves alone what is being typed.
  void setValue(const QString& value);

 private:
  QTimer* m_pause;
};

/// Never takes its text for HTML.
QLabel* plainLabel(const QString& text = {}, const QString& name = {});

/// One line that is cut short in the middle, and has the whole text as its tooltip.
class ElidedLabel : public QLabel {
 public:
  explicit ElidedLabel(const QString& name);

  void setFullText(const QString& text);

 protected:
  void paintEvent(QPaintEvent* event) override;
};

}  // namespace sumscope::gui
