#include "widgets/banner.hpp"

#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>

#include "plot/theme.hpp"
#include "widgets/controls.hpp"

namespace sumscope::gui {

Banner::Banner(const QString& name, bool isProblem)
    : m_label(plainLabel({}, name)), m_isProblem(isProblem) {
  m_label->setWordWrap(true);
  m_label->setMinimumWidth(1);
  m_label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  auto* close = new QToolButton;
  close->setText("✕");
  close->setAccessibleName("Close");
  close->setAutoRaise(true);
  connect(close, &QToolButton::clicked, this, [this] {
    setText({});
    emit dismissed();
  });
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins(12, 4, 4, 4);
  layout->addWidget(m_label, 1);
  layout->addWidget(close);
  hide();
}

void Banner::setText(const QString& text) {
  m_label->setText(text);
  setVisible(!text.isEmpty());
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
  const Theme theme = Theme::of(palette());
  QColor colour = theme.diverging(m_isProblem ? 1 : -1);
  QPainter painter(this);
  painter.fillRect(rect(), theme.background);
  painter.fillRect(0, 0, 4, height(), colour);
  colour.setAlphaF(0.16F);
  painter.fillRect(rect(), colour);
}

}  // namespace sumscope::gui
