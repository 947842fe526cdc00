#pragma once

#include <QFont>
#include <QRectF>
#include <QSet>

#include "plot/scale.hpp"

namespace sumscope::gui {

/// A chart laid out at one size and zoom. The chart and `hidden` must outlive it.
class ChartLayout {
 public:
  ChartLayout(const Chart& chart, const QSet<QString>& hidden, const QSizeF& size,
              const QFont& font, const Zoom& zoomX, const Zoom& zoomY);

  const QRectF& area() const { return m_area; }
  /// The items in view, each with the rectangle that it takes.
  QList<std::pair<int, QRectF>> items() const;
  /// The box under `position`, or the nearest point within reach.
  int itemAt(const QPointF& position) const;

 protected:
  static constexpr double gap = 5;

  static QRectF around(const QPointF& centre, double radius);
  static QPointF nearestIn(const QRectF& rect, const QPointF& point);

  QPointF pixel(double x, double y) const { return {m_x.pixel(x), m_y.pixel(y)}; }
  bool shows(const Point& point) const { return m_x.shows(point.x) && m_y.shows(point.y); }
  QRectF rectOf(const Box& box) const;
  QList<const Series*> visibleSeries() const;

  const Chart& m_chart;
  const QSet<QString>& m_hidden;
  QSizeF m_size;
  QFont m_font;
  double m_lineHeight;
  Scale m_x;
  Scale m_y;
  QList<Tick> m_ticksY;
  QRectF m_area;
};

}  // namespace sumscope::gui
