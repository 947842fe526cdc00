#include <QScrollArea>
#include <QToolButton>

#include "panels/panels.hpp"
#include "plot/canvas.hpp"

namespace sumscope::gui {
namespace {

void addSection(QVBoxLayout& layout, const QString& title, QWidget* content, int stretch = 0) {
  auto* heading = new QToolButton;
  heading->setText(title);
  heading->setFont(boldFont(heading->font()));
  heading->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  heading->setArrowType(Qt::DownArrow);
  heading->setIconSize({8, 8});
  heading->setAutoRaise(true);
  heading->setFocusPolicy(Qt::TabFocus);
  QObject::connect(heading, &QToolButton::clicked, content, [=] {
    content->setVisible(content->isHidden());
    heading->setArrowType(content->isHidden() ? Qt::RightArrow : Qt::DownArrow);
  });
  layout.addWidget(heading);
  layout.addWidget(content, stretch);
}

}  // namespace

void follow(Session& session, QObject* owner, const std::function<void()>& update) {
  QObject::connect(&session, &Session::setupChanged, owner, update);
  QObject::connect(&session, &Session::sourceChanged, owner, update);
}

std::function<void(const QString&)> flagSetter(Session& session, const QString& name) {
  return [&session, name](const QString& value) {
    session.edit([&](Setup& setup) { setup.setFlag(name, value); });
  };
}

QFormLayout* compactForm(QWidget* owner) {
  auto* form = new QFormLayout(owner);
  form->setContentsMargins(0, 0, 0, 0);
  form->setVerticalSpacing(3);
  form->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
  return form;
}

QWidget* makeSidePanel(Session& session, const std::function<void()>& open) {
  auto* content = new QWidget;
  auto* layout = new QVBoxLayout(content);
  layout->setContentsMargins(8, 2, 8, 6);
  layout->setSpacing(3);
  auto* aboutInput = new QWidget;
  aboutInput->setObjectName("inputSection");
  auto* sections = new QVBoxLayout(aboutInput);
  sections->setContentsMargins(0, 0, 0, 0);
  sections->setSpacing(layout->spacing());
  addSection(*sections, "Input", makeInputPanel(session, open));
  addSection(*sections, "Operation and types", makeArithmeticPanel(session));
  addSection(*sections, "Strategies", makeStrategyPanel(session), 1);
  sections->addStretch();
  layout->addWidget(aboutInput, 1);
  addSection(*layout, "Conditions", makeConditionsPanel(session));
  layout->addStretch();

  auto* scroll = new QScrollArea;
  scroll->setObjectName("sidePanel");
  scroll->setWidget(content);
  scroll->setWidgetResizable(true);
  scroll->setFrameShape(QFrame::NoFrame);
  scroll->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  scroll->setMinimumWidth(content->fontMetrics().horizontalAdvance('n') * 35);
  return scroll;
}

}  // namespace sumscope::gui
