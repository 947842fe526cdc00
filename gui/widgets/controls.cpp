#include "widgets/controls.hpp"

#include <QAbstractItemView>
#include <QPainter>
#include <QTimer>
#include <QWheelEvent>

#include "strings.hpp"

namespace sumscope::gui {

QList<Choice> choicesOf(const QStringList& values) {
  QList<Choice> choices;
  for (const QString& value : values) choices << Choice{value, value};
  return choices;
}

ChoiceBox::ChoiceBox(const QString& name, const QList<Choice>& choices, const TextSink& chosen) {
  setObjectName(name);
  setFocusPolicy(Qt::StrongFocus);
  setMaxVisibleItems(24);
  setChoices(choices);
  connect(this, &QComboBox::activated, this, [this, chosen] { chosen(currentData().toString()); });
}

void ChoiceBox::setChoices(const QList<Choice>& choices) {
  bool same = choices.size() == count();
  for (int i = 0; same && i < count(); ++i) {
    same = itemData(i) == choices[i].value && itemText(i) == choices[i].label;
  }
  if (same) return;
  clear();
  for (const auto& [value, label] : choices) addItem(label, value);
  // The list may be wider than the box.
  constexpr int widestList = 700;
  view()->setMinimumWidth(std::min(view()->sizeHintForColumn(0) + 30, widestList));
}

void ChoiceBox::setValue(const QString& value) {
  if (findData(value) < 0) addItem(displayed(value), value);
  setCurrentIndex(findData(value));
}

void ChoiceBox::wheelEvent(QWheelEvent* event) {
  if (hasFocus()) return QComboBox::wheelEvent(event);
  event->ignore();
}

TextField::TextField(const QString& name, const QString& placeholder, const TextSink& entered)
    : m_pause(new QTimer(this)) {
  setObjectName(name);
  setPlaceholderText(placeholder);
  m_pause->setSingleShot(true);
  m_pause->setInterval(450);
  const auto report = [this, entered] {
    m_pause->stop();
    if (!isModified()) return;
    setModified(false);
    entered(text().trimmed().isEmpty() ? text() : text().trimmed());
  };
  connect(this, &QLineEdit::textEdited, m_pause, qOverload<>(&QTimer::start));
  connect(m_pause, &QTimer::timeout, this, report);
  connect(this, &QLineEdit::editingFinished, this, report);
}

void TextField::setValue(const QString& value) {
  if (m_pause->isActive() || text().trimmed() == value || text() == value) return;
  setText(value);
  if (!hasFocus()) setCursorPosition(0);
}

QLabel* plainLabel(const QString& text, const QString& name) {
  auto* label = new QLabel;
  label->setObjectName(name);
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  return label;
}

ElidedLabel::ElidedLabel(const QString& name) {
  setObjectName(name);
  setTextFormat(Qt::PlainText);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
}

void ElidedLabel::setFullText(const QString& text) {
  setText(text);
  setToolTip(plainTip(text));
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
  QPainter(this).drawText(
      contentsRect(), static_cast<int>(alignment()),
      fontMetrics().elidedText(text(), Qt::ElideMiddle, contentsRect().width()));
}

}  // namespace sumscope::gui
