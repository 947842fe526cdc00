#include "views/predictions_pane.hpp"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "base/text.hpp"
#include "strings.hpp"

namespace sumscope::gui {
namespace {

constexpr double paneMargin = 10;
constexpr double imageSide = 48;

}  // namespace

PredictionsPane::PredictionsPane() {
  setObjectName("predictions");
  setMinimumSize(160, 90);
}

void PredictionsPane::setReport(std::shared_ptr<const drift::drift_report> report) {
  m_report = std::move(report);
  update();
}

QList<QRectF> PredictionsPane::places() const {
  const double line = fontMetrics().height();
  QList<QRectF> rects;
  QPointF next(paneMargin, line + 1.5 * paneMargin);
  while (m_report && rects.size() < std::ssize(m_report->changed) &&
         next.y() + imageSide + line <= height()) {
    rects << QRectF(next, QSizeF(imageSide, imageSide));
    next.rx() += imageSide + paneMargin;
    if (next.x() + imageSide + paneMargin > width())
      next = {paneMargin, next.y() + imageSide + line + paneMargin};
  }
  return rects;
}

void PredictionsPane::paint(QPainter& painter, const Theme& theme) const {
  const QList<QRectF> rects = places();
  const std::size_t count = m_report ? m_report->changed.size() : 0;
  QString title = !m_report    ? "Training…"
                  : count == 0 ? "No prediction changed"
                               : qs(counted(count, "prediction")) + " changed";
  if (std::cmp_less(rects.size(), count)) title += QString(" (%1 shown)").arg(rects.size());
  painter.setPen(theme.text);
  painter.setFont(boldFont(font()));
  painter.drawText(QRectF(paneMargin, 5, width() - paneMargin, fontMetrics().height() + 2),
                   Qt::AlignVCenter, title);
  painter.setFont(smallFont(font()));
  painter.setRenderHint(QPainter::Antialiasing, false);
  for (qsizetype i = 0; i < rects.size(); ++i) {
    const drift::changed_prediction& changed = m_report->changed[i];
    const auto columns = static_cast<int>(m_report->image_columns);
    QImage image(columns, static_cast<int>(m_report->image_rows), QImage::Format_RGB32);
    for (int at = 0; at < std::ssize(changed.pixels); ++at) {
      const int level = static_cast<int>(std::clamp(changed.pixels[at], 0.0F, 1.0F) * 255);
      image.setPixel(at % columns, at / columns, qRgb(level, level, level));
    }
    painter.drawImage(rects[i], image.scaled(4 * rects[i].size().toSize()));
    painter.drawText(QRectF(rects[i].left() - paneMargin / 2, rects[i].bottom(),
                            imageSide + paneMargin, fontMetrics().height() + 2),
                     Qt::AlignCenter,
                     QString("%1 or %2").arg(changed.predicted[0]).arg(changed.predicted[1]));
  }
}

bool PredictionsPane::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return Canvas::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const QList<QRectF> rects = places();
  for (qsizetype i = 0; i < rects.size(); ++i) {
    if (!rects[i].contains(help->pos())) continue;
    const drift::changed_prediction& changed = m_report->changed[i];
    const auto answer = [&](std::size_t run) {
      return QString("%1, with probability %2")
          .arg(changed.predicted[run])
          .arg(changed.confidence[run]);
    };
    QToolTip::showText(help->globalPos(),
                       detailTip("image " + QString::number(changed.index),
                                 {{"label", QString::number(changed.label)},
                                  {"first run", answer(0)},
                                  {"second run", answer(1)}}),
                       this, rects[i].toRect());
  }
  return true;
}

}  // namespace sumscope::gui
