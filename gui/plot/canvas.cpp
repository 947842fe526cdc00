#include "plot/canvas.hpp"

#include <QFontDatabase>
#include <QPainter>

namespace sumscope::gui {

void Canvas::paintOn(QPainter& painter) const {
  const Theme theme = Theme::of(palette());
  painter.save();
  painter.fillRect(rect(), theme.background);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setFont(font());
  paint(painter, theme);
  painter.restore();
}

void Canvas::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  paintOn(painter);
}

QFont smallFont(QFont font) {
  font.setPointSizeF(QFontInfo(font).pointSizeF() * 0.92);
  return font;
}

QFont boldFont(QFont font) {
  font.setBold(true);
  return font;
}

QFont fixedFont(const QFont& font) {
  QFont fixed = QFontDatabase::systemFont(QFontDatabase::FixedFont);
  if (!QFontInfo(fixed).fixedPitch()) fixed = QFont("monospace");
  fixed.setPointSizeF(QFontInfo(font).pointSizeF());
  return fixed;
}

}  // namespace sumscope::gui
