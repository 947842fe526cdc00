#include "widgets/message_page.hpp"

#include <QBoxLayout>
#include <QPainter>
#include <QPushButton>

#include "plot/canvas.hpp"
#include "widgets/controls.hpp"

namespace sumscope::gui {

MessagePage::MessagePage(const std::function<void()>& undo)
    : m_heading(plainLabel("That did not work", "failure")),
      m_text(plainLabel({}, "message")),
      m_undo(new QPushButton("Go back to the set-up before")) {
  m_heading->setFont(boldFont(font()));
  m_heading->hide();
  m_text->setWordWrap(true);
  m_text->setTextInteractionFlags(Qt::TextSelectableByMouse);
  m_text->setMinimumWidth(1);
  m_undo->setObjectName("goBack");
  m_undo->hide();
  connect(m_undo, &QPushButton::clicked, this, undo);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(80, 20, 80, 20);
  layout->addStretch();
  layout->addWidget(m_heading);
  layout->addWidget(m_text);
  layout->addSpacing(18);
  layout->addWidget(m_undo, 0, Qt::AlignLeft);
  layout->addStretch();
}

void MessagePage::setMessage(const QString& text, bool isError, bool canUndo) {
  m_text->setText(text);
  m_text->setAlignment(isError ? Qt::AlignLeft : Qt::AlignCenter);
  m_heading->setVisible(isError);
  m_undo->setVisible(isError && canUndo);
  update();
}

void MessagePage::paintEvent(QPaintEvent* /*event*/) {
  if (m_heading->isHidden()) return;
  const Theme theme = Theme::of(palette());
  const QRect frame = (m_heading->geometry() | m_text->geometry()).adjusted(-16, -10, 12, 10);
  QPainter painter(this);
  painter.fillRect(frame, theme.wrongBackground);
  painter.fillRect(frame.left(), frame.top(), 4, frame.height(), theme.wrong);
}

}  // namespace sumscope::gui
