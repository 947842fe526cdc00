#pragma once

#include "views/view.hpp"

class QTabBar;

namespace sumscope::gui {

/// A row of questions, and below it the views that answer the one that is chosen.
class Navigator : public QWidget {
 public:
  Navigator(const QList<View*>& views, const TextSink& chosen);

  void setCurrent(const View& view);

 private:
  QList<View*> m_views;
  QTabBar* m_groups;
  QTabBar* m_tabs;
  ElidedLabel* m_question;
  QMap<int, QString> m_lastInGroup;
};

}  // namespace sumscope::gui
