#include "plot/legend.hpp"

#include <QMouseEvent>
#include <QPainter>

#include "plot/chart_painter.hpp"

namespace sumscope::gui {
namespace {

constexpr double legendMargin = 10;
constexpr double rampWidth = 120;

}  // namespace

Legend::Legend(QWidget* parent) : Canvas(parent) {
  QSizePolicy policy(QSizePolicy::Preferred, QSizePolicy::Preferred);
  policy.setHeightForWidth(true);
  setSizePolicy(policy);
}

void Legend::setEntries(QList<LegendEntry> entries) {
  m_entries = std::move(entries);
  updateGeometry();
  update();
}

double Legend::symbolWidth(const LegendEntry& entry) const {
  const QFontMetricsF metrics(smallFont(font()));
  if (!entry.ramp.isEmpty()) {
    return metrics.horizontalAdvance(entry.rampLow + entry.rampHigh) + rampWidth + 16;
  }
  if (entry.line != Qt::NoPen) return 26;
  return entry.hatched || entry.look.marker != Marker::None ? 18 : 0;
}

QList<QRectF> Legend::places(int width) const {
  const QFontMetricsF metrics(smallFont(font()));
  const double height = metrics.height() + 3;
  QList<QRectF> rects;
  QPointF next(legendMargin, 4);
  for (const LegendEntry& entry : m_entries) {
    const double needed = symbolWidth(entry) + metrics.horizontalAdvance(entry.label) + 2;
    if (next.x() > legendMargin && next.x() + needed > width - legendMargin)
      next = {legendMargin, next.y() + height};
    rects << QRectF(next, QSizeF(needed, height));
    next.rx() += needed + 12;
  }
  return rects;
}

int Legend::heightForWidth(int width) const {
  return m_entries.isEmpty() ? 0 : static_cast<int>(places(width).last().bottom()) + 2;
}

void Legend::paint(QPainter& painter, const Theme& theme) const {
  const QList<QRectF> rects = places(width());
  for (qsizetype i = 0; i < rects.size(); ++i) {
    const LegendEntry& entry = m_entries[i];
    const QRectF& rect = rects[i];
    const bool isHidden = entry.isSeries && m_hidden.contains(entry.label);
    QFont lettering = smallFont(font());
    lettering.setStrikeOut(isHidden);
    painter.setFont(lettering);
    painter.setPen(isHidden ? theme.faint : theme.text);
    const double symbol = symbolWidth(entry);
    painter.drawText(rect.adjusted(symbol, 0, 0, 0), Qt::AlignVCenter, entry.label);
    const QPointF centre(rect.left() + symbol / 2 - 2, rect.center().y());
    if (!entry.ramp.isEmpty()) {
      painter.drawText(rect, Qt::AlignVCenter, entry.rampLow);
      double x = rect.left() + QFontMetricsF(lettering).horizontalAdvance(entry.rampLow) + 4;
      const double step = rampWidth / static_cast<double>(entry.ramp.size());
      for (const QColor& colour : entry.ramp) {
        painter.fillRect(QRectF(x, centre.y() - 5, step + 0.7, 10), colour);
        x += step;
      }
      painter.drawText(QRectF(x + 4, rect.top(), rect.right() - x, rect.height()), Qt::AlignVCenter,
                       entry.rampHigh);
    } else if (entry.hatched) {
      const QRectF square(centre - QPointF(7, 6), QSizeF(14, 12));
      painter.fillRect(square, theme.grid);
      for (int coat = 0; coat < 3; ++coat) drawHatching(painter, square, theme.grid);
    } else {
      painter.setPen(QPen(entry.look.colour, 1.5, entry.line, Qt::FlatCap));
      painter.drawLine(centre - QPointF(11, 0), centre + QPointF(11, 0));
      drawMarker(painter, centre, entry.look, 3.6, entry.hollow, theme);
    }
  }
}

void Legend::mouseReleaseEvent(QMouseEvent* event) {
  const QList<QRectF> rects = places(width());
  for (qsizetype i = 0; i < rects.size(); ++i) {
    if (!m_entries[i].isSeries || !rects[i].contains(event->position())) continue;
    if (!m_hidden.remove(m_entries[i].label)) m_hidden.insert(m_entries[i].label);
    update();
    emit hiddenChanged(m_hidden);
  }
}

}  // namespace sumscope::gui
