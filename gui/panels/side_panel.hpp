#pragma once

#include <QScrollArea>

#include "panels/panels.hpp"
#include "views/view.hpp"

namespace sumscope::gui {

/// The sections, under headings that fold.
class SidePanel : public QScrollArea {
 public:
  SidePanel(Session& session, const std::function<void()>& open);

  /// Shows only what matters to it.
  void showFor(const View& view);

 private:
  QMap<View::Section, QWidget*> m_sections;
  QWidget* m_conditions;
};

}  // namespace sumscope::gui
