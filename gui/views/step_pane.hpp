#pragma once

#include "views/bits_pane.hpp"

class QTabBar;

namespace sumscope::gui {

/// The bits of one step, with a tab for each of its roundings if it has several.
class StepPane : public QWidget {
 public:
  StepPane();

  /// `typedAs` is the type that stores the terms, if someone wrote them as decimals.
  void setStep(const study::addition_tree& tree, std::size_t index, std::optional<dtype> typedAs);
  void setMessage(const QString& text);

 private:
  QTabBar* m_tabs;
  BitsPane* m_bits;
  QList<BitsPane::Addition> m_roundings;
};

}  // namespace sumscope::gui
