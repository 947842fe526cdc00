#include "plot/chart_layout.hpp"

#include <QFontMetricsF>
#include <algorithm>
#include <cmath>

#include "plot/canvas.hpp"

namespace sumscope::gui {
namespace {

constexpr double hoverReach = 12;

}  // namespace

ChartLayout::ChartLayout(const Chart& chart, const QSet<QString>& hidden, const QSizeF& size,
                         const QFont& font, const Zoom& zoomX, const Zoom& zoomY)
    : m_chart(chart),
      m_hidden(hidden),
      m_size(size),
      m_font(font),
      m_lineHeight(QFontMetricsF(font).height()),
      m_x(chart.x),
      m_y(chart.y) {
  for (const Series* series : visibleSeries()) {
    for (const Point& point : series->points) {
      m_x.include(point.x);
      m_y.include(point.y);
    }
  }
  for (const Box& box : chart.boxes) {
    for (const double x : {box.x.low, box.x.high}) m_x.include(x);
    for (const double y : {box.y.low, box.y.high}) m_y.include(y);
  }
  for (const Rule& rule : chart.rules) m_x.include(rule.x);

  const double top = m_lineHeight + 2.4 * gap;
  const double bottom = size.height() - gap - (chart.x.hidden ? 0 : 2 * m_lineHeight + gap);
  m_y.place(bottom, top, zoomY);
  m_ticksY = m_y.ticks(1.9 * m_lineHeight);
  const QFontMetricsF small(smallFont(font));
  double left = 0;
  for (const Tick& tick : m_ticksY) left = std::max(left, small.horizontalAdvance(tick.label));
  left = std::ceil(left + 2 * gap + (chart.y.title.isEmpty() ? 0 : m_lineHeight + gap));
  m_area = QRectF(QPointF(left, top), QPointF(size.width() - 2 * gap, bottom));
  m_x.place(m_area.left(), m_area.right(), zoomX);
}

QList<const Series*> ChartLayout::visibleSeries() const {
  QList<const Series*> visible;
  for (const Series& series : m_chart.series) {
    if (!m_hidden.contains(series.name)) visible << &series;
  }
  return visible;
}

QRectF ChartLayout::rectOf(const Box& box) const {
  QRectF rect = QRectF(pixel(box.x.low, box.y.high), pixel(box.x.high, box.y.low)).normalized();
  // One run among thousands must still show.
  const double widen = std::max(0.0, (m_x.isApart(box.x.low) ? 14 : 3) - rect.width()) / 2;
  rect.adjust(-widen, -std::max(0.0, 2 - rect.height()), widen, 0);
  return rect & m_area;
}

QList<std::pair<int, QRectF>> ChartLayout::items() const {
  QList<std::pair<int, QRectF>> found;
  for (const Box& box : m_chart.boxes) {
    const QRectF rect = rectOf(box);
    if (box.id != noItem && !rect.isEmpty()) found.emplace_back(box.id, rect);
  }
  for (const Series* series : visibleSeries()) {
    for (const Point& point : series->points) {
      if (point.id == noItem || !shows(point)) continue;
      found.emplace_back(point.id, around(pixel(point.x, point.y), series->radius + 3.5));
    }
  }
  return found;
}

int ChartLayout::itemAt(const QPointF& position) const {
  int nearest = noItem;
  double least = hoverReach;
  for (const auto& [id, rect] : items()) {
    const QPointF closest = m_chart.boxes.isEmpty() ? rect.center() : nearestIn(rect, position);
    // Narrow bars are drawn wider than they are, and may overlap.
    const double distance =
        QLineF(position, closest).length() + 1e-3 * std::abs(position.x() - rect.center().x());
    if (distance > least) continue;
    nearest = id;
    least = distance;
  }
  return nearest;
}

QRectF ChartLayout::around(const QPointF& centre, double radius) {
  return {centre.x() - radius, centre.y() - radius, 2 * radius, 2 * radius};
}

QPointF ChartLayout::nearestIn(const QRectF& rect, const QPointF& point) {
  return {std::clamp(point.x(), rect.left(), rect.right()),
          std::clamp(point.y(), rect.top(), rect.bottom())};
}

}  // namespace sumscope::gui
