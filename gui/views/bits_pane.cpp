#include "views/bits_pane.hpp"

#include <QPainter>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "strings.hpp"
#include "study/trace.hpp"

namespace sumscope::gui {
namespace {

constexpr double bitsMargin = 10;

}  // namespace

BitsPane::BitsPane(QWidget* parent) : Canvas(parent) {
  setObjectName("bits");
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
}

void BitsPane::show(std::optional<Addition> addition) {
  m_addition = std::move(addition);
  setAccessibleDescription(sentence());
  update();
}

QSize BitsPane::sizeHint() const { return {600, 7 * fontMetrics().height() + 12}; }

QList<BitsPane::Line> BitsPane::lines() const {
  const auto& [left, right, result] = m_addition->step;
  if (right.node == traced::no_node) return {{"", left.sum}, {"→", result.sum}};
  return {{"", left.sum}, {"+", right.sum}, {"=", result.sum}};
}

QString BitsPane::sentence() const {
  if (!m_addition) return "Click a node to see its operands' bits.";
  const auto& [left, right, result] = m_addition->step;
  const double error = m_addition->error;
  if (!std::isfinite(result.sum)) {
    return error == 0 ? "An operand was not finite already."
                      : "This is where the sum became " + exactText(result.sum) + '.';
  }
  const study::step_loss loss = study::loss_in(m_addition->step, m_addition->accumulator);
  QString text = loss.swallowed        ? "The smaller operand fell off whole."
                 : loss.bits_lost != 0 ? qs(counted(loss.bits_lost, "set bit")) +
                                             " lay below the result's last place."
                                       : "No bit fell off.";
  if (result.correction != 0) {
    text += " The correction keeps " +
            qs(shortest_text(result.correction, m_addition->accumulator)) + '.';
  } else if (left.correction != 0 || right.correction != 0) {
    text += " The correction is used up.";
  }
  if (error == 0) return text + " The step is exact.";
  return text + " The error is " + exactText(error) + " (" + qs(ulps_text(loss.error_ulps)) +
         " of this result).";
}

void BitsPane::paint(QPainter& painter, const Theme& theme) const {
  const double line = fontMetrics().height();
  painter.fillRect(QRectF(0, 0, width(), 1), theme.grid);
  QRectF row(bitsMargin, 5, width() - 2 * bitsMargin, line);
  painter.setPen(m_addition ? theme.text : theme.faint);
  if (!m_addition) return painter.drawText(rect(), Qt::AlignCenter, sentence());
  painter.drawText(
      row.translated(0, 5.9 * line), Qt::AlignVCenter,
      fontMetrics().elidedText(sentence(), Qt::ElideRight, static_cast<int>(row.width())));
  painter.setFont(boldFont(font()));
  painter.drawText(row, Qt::AlignVCenter, m_addition->title);

  painter.setFont(fixedFont(font()));
  const QFontMetricsF metrics(painter.font());
  row.translate(0, 2 * line);
  row.setHeight(1.25 * line);
  QRectF room = row;
  for (const auto& [label, value] : lines()) {
    const QString text = label.leftJustified(2) + (std::signbit(value) ? "" : " ") +
                         qs(study::operand_text(value, m_addition->accumulator));
    painter.drawText(row, Qt::AlignVCenter, text);
    room.setLeft(
        std::max(room.left(), row.left() + metrics.horizontalAdvance(text) + 2 * bitsMargin));
    row.translate(0, row.height());
  }
  paintBits(painter, theme, room);
}

void BitsPane::paintBits(QPainter& painter, const Theme& theme, const QRectF& room) const {
  const dtype type = m_addition->accumulator;
  const QList<Line> all = lines();
  std::optional<study::bit_places> window;
  for (const Line& each : all) {
    const std::optional<study::bit_places> places = study::places_of(each.value, type);
    if (!places) continue;
    const study::bit_places before = window.value_or(*places);
    window = {std::max(places->highest, before.highest), std::min(places->lowest, before.lowest)};
  }
  if (!window) return;
  // Operands can lie thousands of places apart.
  const int top = window->highest;
  const int bottom = std::max(window->lowest, top - std::max(2 * format_of(type).precision, 60));
  const double cell = std::min(15.0, (room.width() - 2 * bitsMargin) / (top - bottom + 1));
  const auto leftOf = [&](int place) { return room.left() + (top - place) * cell; };
  const int last = study::loss_in(m_addition->step, type).last_place.value_or(bottom);

  painter.setFont(smallFont(fixedFont(font())));
  const bool hasRoomForDigits = QFontMetricsF(painter.font()).horizontalAdvance('0') <= cell;
  for (qsizetype i = 0; i < all.size(); ++i) {
    const std::optional<study::bit_places> places = study::places_of(all[i].value, type);
    if (!places) continue;
    const auto [highest, lowest] = *places;
    const double y = room.top() + static_cast<double>(i) * room.height();
    for (int place = highest; place >= std::max(lowest, bottom); --place) {
      const bool isSet = study::bit_at(all[i].value, place);
      const QRectF box(leftOf(place), y + 1, cell - 1, room.height() - 2);
      const QColor fill = place < last ? (isSet ? theme.wrong : theme.wrongBackground)
                          : isSet      ? theme.faint
                                       : theme.grid;
      painter.fillRect(box, fill);
      painter.setPen(isSet ? theme.background : theme.text);
      if (hasRoomForDigits) painter.drawText(box, Qt::AlignCenter, isSet ? "1" : "0");
    }
    painter.setPen(theme.wrong);
    if (lowest < bottom)
      painter.drawText(QRectF(leftOf(bottom - 1), y, 2 * bitsMargin, room.height()),
                       Qt::AlignCenter, "…");
  }

  painter.setFont(smallFont(font()));
  const double above = room.top() - fontMetrics().height();
  const double cut = leftOf(std::clamp(last, bottom, top + 1) - 1) - 0.5;
  painter.setPen(theme.faint);
  painter.drawText(QRectF(room.left(), above, 80, room.top() - above), Qt::AlignVCenter,
                   QString("2^%1").arg(top));
  if (last <= bottom) return;
  painter.setPen(theme.wrong);
  painter.drawLine(
      QLineF(cut, above + 2, cut, room.top() + static_cast<double>(all.size()) * room.height()));
  const QString label = QString("fell off: below 2^%1").arg(last);
  const double width = QFontMetricsF(painter.font()).horizontalAdvance(label) + 8;
  painter.drawText(
      QRectF(cut + width < room.right() ? cut : cut - width, above, width, room.top() - above),
      Qt::AlignCenter, label);
}

}  // namespace sumscope::gui
