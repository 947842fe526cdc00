#pragma once

#include "plot/chart_layout.hpp"

namespace sumscope::gui {

class ChartPainter : private ChartLayout {
 public:
  explicit ChartPainter(ChartLayout layout) : ChartLayout(std::move(layout)) {}

  void paint(QPainter& painter, const Theme& theme, int hovered) const;

 private:
  void paintHeading(QPainter& painter, const Theme& theme) const;
  void paintAxes(QPainter& painter, const Theme& theme) const;
  void paintBoxes(QPainter& painter, const Theme& theme) const;
  void paintLines(QPainter& painter, const Theme& theme) const;
  void paintRules(QPainter& painter, const Theme& theme) const;
  void paintLabels(QPainter& painter, const Theme& theme) const;
  void paintMessage(QPainter& painter, const Theme& theme) const;
};

/// Diagonal lines over `rect`: the mark of a simulated result.
void drawHatching(QPainter& painter, const QRectF& rect, const QColor& fill);

}  // namespace sumscope::gui
