#pragma once

#include "plot/legend.hpp"
#include "plot/plot.hpp"

namespace sumscope::gui {

/// A copy of one plot that fills its view.
class LargePlot : public QWidget {
 public:
  explicit LargePlot(const std::function<void()>& restore);

  Plot& plot() const { return *m_plot; }
  /// Keeps its own zoom.
  void mirror(const Plot& original, const QList<LegendEntry>& entries);

 private:
  Legend* m_legend;
  Plot* m_plot;
};

}  // namespace sumscope::gui
