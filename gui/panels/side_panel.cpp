#include "panels/side_panel.hpp"

#include <QToolButton>

#include "base/error.hpp"
#include "plot/canvas.hpp"

namespace sumscope::gui {
namespace {

QWidget* sectionOf(const QString& title, QWidget* content) {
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
  auto* section = new QWidget;
  auto* layout = new QVBoxLayout(section);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(3);
  layout->addWidget(heading);
  layout->addWidget(content, 1);
  layout->addStretch();
  return section;
}

condition_set heededBy(const QStringList& names) {
  std::vector<strategy> used = names.isEmpty() ? strategy::all() : std::vector<strategy>();
  try {
    for (const QString& name : names) used.push_back(strategy::parse(name.toStdString()));
  } catch (const error&) {
    used = strategy::all();  // The view says what is wrong with the name.
  }
  condition_set heeded;
  for (const strategy& how : used) {
    for (const condition_set some : {how.info().depends_on, how.info().obeys}) {
      for (const condition c : some.members()) heeded.insert(c);
    }
  }
  return heeded;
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

SidePanel::SidePanel(Session& session, const std::function<void()>& open)
    : m_conditions(makeConditionsPanel(session)) {
  m_sections = {{View::Input, sectionOf("Input", makeInputPanel(session, open))},
                {View::Arithmetic, sectionOf("Operation and types", makeArithmeticPanel(session))},
                {View::Strategies, sectionOf("Strategies", makeStrategyPanel(session))},
                {View::Conditions, sectionOf("Conditions", m_conditions)}};
  auto* content = new QWidget;
  auto* layout = new QVBoxLayout(content);
  layout->setContentsMargins(8, 2, 8, 6);
  layout->setSpacing(3);
  for (const auto& [kind, section] : m_sections.asKeyValueRange()) {
    layout->addWidget(section, kind == View::Strategies ? 100 : 0);
  }
  layout->addStretch(1);
  setObjectName("sidePanel");
  setWidget(content);
  setWidgetResizable(true);
  setFrameShape(QFrame::NoFrame);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setMinimumWidth(fontMetrics().horizontalAdvance('n') * 35);
}

void SidePanel::showFor(const View& view) {
  const View::Sections wanted = view.sections();
  setVisible(wanted != 0);
  for (const auto& [kind, section] : m_sections.asKeyValueRange())
    section->setVisible((wanted & kind) != 0);
  showConditions(*m_conditions, heededBy(view.strategiesInUse()), view.ownDefaults());
}

}  // namespace sumscope::gui
