#include "panels/navigator.hpp"

#include <QGridLayout>
#include <QShortcut>
#include <QTabBar>

#include "plot/canvas.hpp"
#include "views/views.hpp"

namespace sumscope::gui {

Navigator::Navigator(const QList<View*>& views, const TextSink& chosen)
    : m_views(views),
      m_groups(new QTabBar),
      m_tabs(new QTabBar),
      m_question(new ElidedLabel("question")) {
  m_groups->setObjectName("groups");
  m_tabs->setObjectName("views");
  m_groups->setFont(boldFont(font()));
  m_question->setFont(boldFont(font()));
  m_question->setContentsMargins(12, 0, 6, 0);
  for (const ViewGroup& group : viewGroups()) m_groups->addTab(group.question);
  for (QTabBar* bar : {m_groups, m_tabs}) {
    bar->setExpanding(false);
    bar->setUsesScrollButtons(false);
    bar->setDrawBase(bar == m_groups);
  }
  connect(m_groups, &QTabBar::currentChanged, this, [this, chosen](int group) {
    chosen(m_lastInGroup.value(group, viewGroups()[group].views[0]));
  });
  connect(m_tabs, &QTabBar::currentChanged, this,
          [this, chosen](int tab) { chosen(m_tabs->tabData(tab).toString()); });
  for (const auto& [keys, by] : {std::pair("Ctrl+Tab", 1), {"Ctrl+Shift+Tab", -1}}) {
    connect(new QShortcut(QKeySequence(keys), this), &QShortcut::activated, this,
            [this, chosen, step = by] {
              QStringList all;
              for (const ViewGroup& group : viewGroups()) all += group.views;
              const qsizetype at = all.indexOf(m_lastInGroup[m_groups->currentIndex()]);
              chosen(all[(at + all.size() + step) % all.size()]);
            });
  }
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(0, 3, 0, 0);
  grid->setSpacing(3);
  grid->addWidget(m_groups, 0, 0, 1, 2);
  grid->addWidget(m_tabs, 1, 0);
  grid->addWidget(m_question, 1, 1);
  grid->setColumnStretch(1, 1);
}

void Navigator::setCurrent(const View& view) {
  const QSignalBlocker quietGroups(m_groups);
  const QSignalBlocker quietTabs(m_tabs);
  const auto group = std::ranges::find_if(
      viewGroups(), [&](const ViewGroup& each) { return each.views.contains(view.objectName()); });
  m_groups->setCurrentIndex(static_cast<int>(group - viewGroups().begin()));
  m_lastInGroup[m_groups->currentIndex()] = view.objectName();
  if (m_tabs->tabData(0) != group->views[0]) {
    while (m_tabs->count() != 0) m_tabs->removeTab(0);
    for (const QString& name : group->views) {
      const View* member = *std::ranges::find(m_views, name, &View::objectName);
      const int tab = m_tabs->addTab(member->title());
      m_tabs->setTabData(tab, name);
      m_tabs->setTabToolTip(tab, member->question());
    }
  }
  m_tabs->setCurrentIndex(static_cast<int>(group->views.indexOf(view.objectName())));
  m_question->setFullText(view.question());
  for (QWidget* part : std::initializer_list<QWidget*>{m_tabs, m_question})
    part->setVisible(group->views.size() > 1);
}

}  // namespace sumscope::gui
