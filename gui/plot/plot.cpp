#include "plot/plot.hpp"

#include <QApplication>
#include <QKeyEvent>
#include <QToolTip>
#include <cmath>

#include "plot/chart_painter.hpp"

namespace sumscope::gui {

Plot::Plot(const QString& name, QWidget* parent) : Canvas(parent) {
  setObjectName(name);
  setMouseTracking(true);
  setFocusPolicy(Qt::StrongFocus);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
  setMinimumSize(120, 90);
}

void Plot::setChart(Chart chart) {
  m_chart = std::move(chart);
  setAccessibleName(m_chart.title);
  update();
}

void Plot::setHiddenSeries(const QSet<QString>& names) {
  m_hidden = names;
  update();
}

void Plot::resetZoom() {
  m_zoomX = m_zoomY = {};
  m_hovered = noItem;
  update();
}

void Plot::lookAs(const Plot& other) {
  m_hidden = other.m_hidden;
  m_zoomX = other.m_zoomX;
  m_zoomY = other.m_zoomY;
}

void Plot::contextMenuEvent(QContextMenuEvent* event) {
  setFocus();
  emit menuRequested(event->globalPos());
}

ChartLayout Plot::laidOut() const { return {m_chart, m_hidden, size(), font(), m_zoomX, m_zoomY}; }

QRectF Plot::rectOf(int id) const {
  for (const auto& [item, rect] : laidOut().items()) {
    if (item == id) return rect;
  }
  return {};
}

void Plot::paint(QPainter& painter, const Theme& theme) const {
  ChartPainter(laidOut()).paint(painter, theme, m_hovered);
}

void Plot::hover(int id, const QPointF& position) {
  if (id == noItem || !m_chart.describe) {
    QToolTip::hideText();
  } else {
    QToolTip::showText(mapToGlobal(position).toPoint(), m_chart.describe(id), this);
  }
  if (std::exchange(m_hovered, id) != id) update();
}

bool Plot::event(QEvent* event) {
  if (event->type() == QEvent::Leave) hover(noItem, {});
  // Hovering has shown the tooltip already, and the default would hide it.
  return event->type() == QEvent::ToolTip || Canvas::event(event);
}

void Plot::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton) return Canvas::mousePressEvent(event);
  m_held = event->position();
  m_dragged = false;
}

void Plot::mouseMoveEvent(QMouseEvent* event) {
  if (!m_held) return hover(laidOut().itemAt(event->position()), event->position());
  const QPointF moved = event->position() - *m_held;
  if (!m_dragged && moved.manhattanLength() < QApplication::startDragDistance()) return;
  const QRectF area = laidOut().area();
  m_zoomX.pan(-moved.x() / area.width());
  m_zoomY.pan(moved.y() / area.height());
  m_held = event->position();
  m_dragged = true;
  update();
}

void Plot::mouseReleaseEvent(QMouseEvent* event) {
  if (!std::exchange(m_held, std::nullopt) || m_dragged) return;
  if (const int id = laidOut().itemAt(event->position()); id != noItem) emit clicked(id);
}

void Plot::mouseDoubleClickEvent(QMouseEvent* /*event*/) { resetZoom(); }

void Plot::magnify(double factorX, double factorY, const QPointF& position) {
  const QRectF area = laidOut().area();
  m_zoomX.magnify(factorX, std::clamp((position.x() - area.left()) / area.width(), 0.0, 1.0));
  m_zoomY.magnify(factorY, std::clamp((area.bottom() - position.y()) / area.height(), 0.0, 1.0));
  update();
}

void Plot::wheelEvent(QWheelEvent* event) {
  const double factor = std::pow(1.3, (event->angleDelta().y() + event->angleDelta().x()) / 120.0);
  magnify(event->modifiers().testFlag(Qt::ShiftModifier) ? 1 : factor,
          event->modifiers().testFlag(Qt::ControlModifier) ? 1 : factor, event->position());
}

void Plot::moveHover(const QPointF& direction) {
  const QList<std::pair<int, QRectF>> items = laidOut().items();
  if (items.isEmpty()) return;
  const QRectF start = rectOf(m_hovered != noItem ? m_hovered : m_chart.selected);
  if (start.isEmpty()) return hover(items[0].first, items[0].second.center());
  std::pair<int, QPointF> best{m_hovered, start.center()};
  double least = HUGE_VAL;
  for (const auto& [id, rect] : items) {
    const QPointF offset = rect.center() - start.center();
    const double ahead = QPointF::dotProduct(offset, direction);
    const double cost = ahead + 3 * (offset - ahead * direction).manhattanLength();
    if (ahead < 0.5 || cost >= least) continue;
    least = cost;
    best = {id, rect.center()};
  }
  hover(best.first, best.second);
}

void Plot::keyPressEvent(QKeyEvent* event) {
  const QRectF focus = rectOf(m_hovered != noItem ? m_hovered : m_chart.selected);
  const QPointF centre = (focus.isEmpty() ? laidOut().area() : focus).center();
  switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: return magnify(1.5, 1.5, centre);
    case Qt::Key_Minus: return magnify(1 / 1.5, 1 / 1.5, centre);
    case Qt::Key_0: return resetZoom();
    case Qt::Key_Left: return moveHover({-1, 0});
    case Qt::Key_Right: return moveHover({1, 0});
    case Qt::Key_Up: return moveHover({0, -1});
    case Qt::Key_Down: return moveHover({0, 1});
    case Qt::Key_Return:
    case Qt::Key_Enter:
    case Qt::Key_Space:
      if (!rectOf(m_hovered).isEmpty()) emit clicked(m_hovered);
      return;
    default: return Canvas::keyPressEvent(event);
  }
}

}  // namespace sumscope::gui
