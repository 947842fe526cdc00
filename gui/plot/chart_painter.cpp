#include "plot/chart_painter.hpp"

#include <QPainter>
#include <algorithm>
#include <cmath>

#include "plot/canvas.hpp"

namespace sumscope::gui {
namespace {

// The part of `line` inside `rect`, after Liang and Barsky.
std::optional<QLineF> clipped(const QLineF& line, const QRectF& rect) {
  double first = 0;
  double last = 1;
  const std::pair<double, double> sides[] = {{-line.dx(), line.x1() - rect.left()},
                                             {line.dx(), rect.right() - line.x1()},
                                             {-line.dy(), line.y1() - rect.top()},
                                             {line.dy(), rect.bottom() - line.y1()}};
  for (const auto& [outwards, room] : sides) {
    if (outwards == 0 && room < 0) return std::nullopt;
    if (outwards < 0) first = std::max(first, room / outwards);
    if (outwards > 0) last = std::min(last, room / outwards);
  }
  if (first > last) return std::nullopt;
  return QLineF(line.pointAt(first), line.pointAt(last));
}

// Where a label's top left corner may go, from its point, the nearest places first.
QList<QPointF> labelCorners(const QSizeF& size, double clear, bool onlyAbove) {
  if (onlyAbove) return {{-size.width() / 2, -clear - size.height()}};
  QList<QPointF> corners;
  for (const double lines : {0.0, -0.8, 0.8, -1.8, 1.8, -2.8, 2.8, -3.8, -4.8, -5.8}) {
    const double y = (lines - 0.5) * size.height();
    const double x = clear + 3 + 4 * std::abs(lines);
    corners << QPointF(x, y) << QPointF(-x - size.width(), y);
  }
  return corners;
}

// Thin lines are sharp only on whole pixels.
void drawStraight(QPainter& painter, const QLineF& line) {
  painter.setRenderHint(QPainter::Antialiasing, false);
  painter.drawLine(line.toLine());
  painter.setRenderHint(QPainter::Antialiasing);
}

}  // namespace

void drawHatching(QPainter& painter, const QRectF& rect, const QColor& fill) {
  constexpr double pitch = 7;
  QColor ink = Theme::inkOn(fill);
  ink.setAlphaF(0.24F);
  painter.setPen(QPen(ink, 1));
  const double first = std::ceil((rect.left() + rect.top()) / pitch);
  for (int i = 0; (first + i) * pitch < rect.right() + rect.bottom(); ++i) {
    const double sum = (first + i) * pitch;
    const QLineF diagonal(sum - rect.top(), rect.top(), sum - rect.bottom(), rect.bottom());
    if (const auto part = clipped(diagonal, rect)) painter.drawLine(*part);
  }
}

void ChartPainter::paint(QPainter& painter, const Theme& theme, int hovered) const {
  paintHeading(painter, theme);
  painter.setFont(smallFont(m_font));
  if (m_area.width() < 20 || m_area.height() < 20) return;
  if (!m_chart.isEmpty()) {
    paintAxes(painter, theme);
    paintBoxes(painter, theme);
    paintLines(painter, theme);
    paintRules(painter, theme);
    paintLabels(painter, theme);
  }
  painter.setBrush(Qt::NoBrush);
  for (const auto& [id, rect] : items()) {
    if (id != m_chart.selected && id != hovered) continue;
    const double width = id == m_chart.selected ? 2 : 1;
    painter.setPen(QPen(theme.text, width));
    if (m_chart.boxes.isEmpty()) {
      painter.drawEllipse(rect);
      continue;
    }
    painter.drawRect(rect);
    if (rect.width() < 12 || rect.height() < 12) continue;
    painter.setPen(QPen(theme.background, width));
    painter.drawRect(rect.adjusted(width, width, -width, -width));
  }
  paintMessage(painter, theme);
}

void ChartPainter::paintHeading(QPainter& painter, const Theme& theme) const {
  QRectF room(2 * gap, gap, m_size.width() - 4 * gap, m_lineHeight + 2);
  if (!m_chart.badge.isEmpty()) {
    painter.setFont(smallFont(m_font));
    const double width = QFontMetricsF(painter.font()).horizontalAdvance(m_chart.badge) + 3 * gap;
    const QRectF badge(room.right() - width, room.top(), width, room.height());
    const bool simulated = m_chart.badge.contains("simulated");
    painter.setPen(simulated ? QPen(theme.faint, 1, Qt::DashLine) : QPen(Qt::NoPen));
    painter.setBrush(simulated ? QBrush() : theme.grid);
    painter.drawRoundedRect(badge, 4, 4);
    painter.setPen(theme.text);
    painter.drawText(badge, Qt::AlignCenter, m_chart.badge);
    room.setRight(badge.left() - gap);
  }
  painter.setFont(boldFont(m_font));
  painter.setPen(theme.text);
  painter.drawText(
      room, Qt::AlignVCenter,
      QFontMetricsF(painter.font()).elidedText(m_chart.title, Qt::ElideRight, room.width()));
}

void ChartPainter::paintAxes(QPainter& painter, const Theme& theme) const {
  const QFontMetricsF metrics(painter.font());
  double taken = -gap;
  for (const Tick& tick : m_x.ticks(4.2 * m_lineHeight)) {
    const double x = m_x.pixel(tick.at);
    painter.setPen(theme.grid);
    drawStraight(painter, {x, m_area.top(), x, m_area.bottom()});
    const double width = metrics.horizontalAdvance(tick.label) + 2;
    const double left = std::min(x - width / 2, m_size.width() - width);
    if (left < taken + gap) continue;
    taken = left + width;
    painter.setPen(theme.faint);
    painter.drawText(QRectF(left, m_area.bottom() + 3, width, m_lineHeight), Qt::AlignCenter,
                     tick.label);
  }
  taken = m_size.height();
  for (const Tick& tick : m_ticksY) {
    const double y = m_y.pixel(tick.at);
    painter.setPen(theme.grid);
    drawStraight(painter, {m_area.left(), y, m_area.right(), y});
    if (y > taken) continue;
    taken = y - 0.85 * m_lineHeight;
    painter.setPen(theme.faint);
    painter.drawText(QRectF(0, y - m_lineHeight / 2, m_area.left() - gap, m_lineHeight),
                     Qt::AlignRight | Qt::AlignVCenter, tick.label);
  }

  painter.setPen(QPen(theme.grid, 3));
  for (const double x : m_x.breaks()) drawStraight(painter, {x, m_area.top(), x, m_area.bottom()});
  for (const double y : m_y.breaks()) drawStraight(painter, {m_area.left(), y, m_area.right(), y});
  painter.setPen(theme.faint);
  if (!m_chart.x.hidden) drawStraight(painter, {m_area.bottomLeft(), m_area.bottomRight()});
  for (const double mark : m_chart.marks) {
    const double x = m_x.pixel(mark);
    if (m_x.shows(mark)) drawStraight(painter, {x, m_area.bottom(), x, m_area.bottom() + 3});
  }

  painter.setPen(theme.text);
  const QRectF below(0, m_area.bottom() + m_lineHeight + gap, m_size.width(), m_lineHeight);
  painter.drawText(below.translated(m_area.center().x() - below.center().x(), 0), Qt::AlignCenter,
                   metrics.elidedText(m_chart.x.title, Qt::ElideRight, m_area.width()));
  painter.save();
  painter.translate(gap, m_area.center().y());
  painter.rotate(-90);
  painter.drawText(QRectF(-m_size.height() / 2, 0, m_size.height(), m_lineHeight), Qt::AlignCenter,
                   m_chart.y.title);
  painter.restore();
}

void ChartPainter::paintBoxes(QPainter& painter, const Theme& /*theme*/) const {
  const QFontMetricsF metrics(painter.font());
  for (const Box& box : m_chart.boxes) {
    QRectF rect = rectOf(box);
    if (rect.isEmpty()) continue;
    if (rect.width() > 5) rect.adjust(0.5, 0, -0.5, 0);
    if (rect.height() > 5) rect.adjust(0, 1, 0, 0);
    painter.fillRect(rect, box.fill);
    if (box.hatched) drawHatching(painter, rect, box.fill);
    const QSizeF needed = metrics.size(0, box.text);
    if (needed.width() + 2 > rect.width() || needed.height() > rect.height()) continue;
    painter.setPen(Theme::inkOn(box.fill));
    painter.drawText(rect, Qt::AlignCenter, box.text);
  }
}

void ChartPainter::paintLines(QPainter& painter, const Theme& theme) const {
  QColor edge = theme.faint;
  edge.setAlphaF(m_chart.edges.size() > 2000 ? 0.25F : 0.55F);
  painter.setPen(QPen(edge, 1));
  for (const QLineF& line : m_chart.edges) {
    const QLineF whole(pixel(line.x1(), line.y1()), pixel(line.x2(), line.y2()));
    if (const auto part = clipped(whole, m_area)) painter.drawLine(*part);
  }
  for (const Series* series : visibleSeries()) {
    const double width = series->line == Qt::DotLine ? 1.1 : 1.5;
    painter.setPen(QPen(series->look.colour, width, series->line, Qt::FlatCap, Qt::RoundJoin));
    // Dashes run on only within one polyline.
    QPolygonF run;
    for (qsizetype i = 1; series->line != Qt::NoPen && i < series->points.size(); ++i) {
      const Point& from = series->points[i - 1];
      const Point& to = series->points[i];
      const auto part = clipped({pixel(from.x, from.y), pixel(to.x, to.y)}, m_area);
      if (!part) continue;
      if (!run.isEmpty() && run.last() != part->p1()) painter.drawPolyline(std::exchange(run, {}));
      if (run.isEmpty()) run << part->p1();
      run << part->p2();
    }
    if (!run.isEmpty()) painter.drawPolyline(run);
  }
  for (const Series* series : visibleSeries()) {
    const auto inView =
        std::ranges::count_if(series->points, [&](const Point& p) { return shows(p); });
    const double radius = series->radius * (inView > 1500 ? 0.45 : inView > 300 ? 0.7 : 1);
    for (const Point& point : series->points) {
      if (!shows(point)) continue;
      const Look look{point.colour.isValid() ? point.colour : series->look.colour,
                      series->look.marker};
      drawMarker(painter, pixel(point.x, point.y), look, radius, point.hollow, theme);
    }
  }
}

void ChartPainter::paintRules(QPainter& painter, const Theme& theme) const {
  double top = m_area.top();
  for (const Rule& rule : m_chart.rules) {
    if (!m_x.shows(rule.x)) continue;
    const double x = m_x.pixel(rule.x);
    painter.setPen(QPen(theme.text, 1));
    drawStraight(painter, {x, m_area.top(), x, m_area.bottom()});
    const double width = QFontMetricsF(painter.font()).horizontalAdvance(rule.label) + gap;
    const bool fitsRight = x + 2 + width <= m_area.right();
    const QRectF label(fitsRight ? x + 2 : x - 2 - width, top, width, m_lineHeight);
    painter.fillRect(label, theme.background);
    painter.drawText(label, Qt::AlignCenter, rule.label);
    top += m_lineHeight;
  }
}

void ChartPainter::paintLabels(QPainter& painter, const Theme& theme) const {
  constexpr qsizetype maxLabels = 160;
  QList<std::pair<const Series*, const Point*>> labelled;
  QList<QRectF> taken;
  for (const Series* series : visibleSeries()) {
    for (const Point& point : series->points) {
      if (point.label.isEmpty() || !shows(point)) continue;
      labelled.emplace_back(series, &point);
      taken << around(pixel(point.x, point.y), series->radius + 1);
    }
  }
  if (labelled.size() > maxLabels) return;
  if (!labelled.isEmpty() && !labelled[0].first->labelsAbove) std::ranges::reverse(labelled);
  painter.setPen(theme.text);
  const QFontMetricsF metrics(painter.font());
  for (const auto& [series, point] : labelled) {
    const QSizeF size = metrics.size(0, point->label) + QSizeF(4, 0);
    const QPointF at = pixel(point->x, point->y);
    const QList<QPointF> corners = labelCorners(size, series->radius + 2, series->labelsAbove);
    for (const QPointF& corner : corners) {
      const QRectF rect(at + corner, size);
      const auto meets = [&](const QRectF& other) { return other.intersects(rect); };
      if (!m_area.adjusted(-gap, -gap, gap, 0).contains(rect) ||
          std::ranges::any_of(taken, meets)) {
        continue;
      }
      if (!series->labelsAbove) {
        // Among close points, only a leader says whose label it is.
        const QPointF end = nearestIn(rect, at);
        painter.setPen(series->look.colour);
        if (series->hasLeaders) painter.drawLine(at, end);
        painter.fillRect(rect, theme.background);
        painter.setPen(theme.text);
      }
      painter.drawText(rect, Qt::AlignCenter, point->label);
      taken << rect;
      break;
    }
  }
}

void ChartPainter::paintMessage(QPainter& painter, const Theme& theme) const {
  if (m_chart.message.isEmpty()) return;
  painter.setFont(m_font);
  constexpr int flags = static_cast<int>(Qt::AlignCenter) | Qt::TextWordWrap;
  const QRectF room = m_area.adjusted(4 * gap, 0, -4 * gap, 0);
  const QRectF used = QFontMetricsF(m_font).boundingRect(room, flags, m_chart.message);
  painter.fillRect(used.adjusted(-2 * gap, -gap, 2 * gap, gap), theme.background);
  painter.setPen(m_chart.isEmpty() ? theme.faint : theme.text);
  painter.drawText(room, flags, m_chart.message);
}

}  // namespace sumscope::gui
