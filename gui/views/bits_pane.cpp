#include "views/bits_pane.hpp"

#include <QPainter>
#include <cmath>

#include "strings.hpp"
#include "views/one_number.hpp"

namespace sumscope::gui {
namespace {

constexpr double bitsMargin = 10;

}  // namespace

BitsPane::BitsPane(QWidget* parent) : Canvas(parent) {
  setObjectName("bits");
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
}

void BitsPane::show(Addition addition) {
  m_addition = std::move(addition);
  m_lines.clear();
  m_lastPlace.reset();
  if (const auto& done = m_addition.done) {
    m_lines = linesOf(*done, m_addition.accumulator);
    if (std::isfinite(done->result) && done->error().sign() != 0)
      m_lastPlace = study::loss_in(*done, m_addition.accumulator).last_place;
  }
  setAccessibleDescription(m_addition.sentences);
  update();
}

QSize BitsPane::sizeHint() const { return {600, 10 * fontMetrics().height() + 4}; }

QList<BitsPane::Line> BitsPane::linesOf(const study::rounding& done, dtype type) {
  const auto lineOf = [&](const char* label, double value) {
    return Line{label, qs(study::operand_text(value, type)),
                std::isfinite(value) ? rational::of(value) : rational(),
                study::places_of(value, type)};
  };
  QList<Line> lines{lineOf("", done.left)};
  if (done.right) lines << lineOf("+", *done.right);
  if (done.rest != 0) {
    Line& product = lines.last();
    product.value = product.value + rational::of(done.rest);
    product.text = digitsOf(product.value);
    const int highest = product.value.binary_exponent();
    product.places = {highest, highest + 1 - 2 * format_of(type).precision};
  }
  if (done.right && std::isfinite(done.left) && std::isfinite(*done.right)) {
    Line exact{"exactly", digitsOf(done.exact()), done.exact(), {}};
    for (const Line& operand : lines) {
      if (!operand.places || exact.value.sign() == 0) continue;
      exact.places = {
          exact.value.binary_exponent(),
          std::min(operand.places->lowest, exact.places.value_or(*operand.places).lowest)};
    }
    lines << exact;
  }
  return lines << lineOf("rounded", done.result);
}

void BitsPane::paint(QPainter& painter, const Theme& theme) const {
  const double line = fontMetrics().height();
  QRectF row(bitsMargin, 3, width() - 2 * bitsMargin, line);
  painter.setPen(theme.text);
  painter.drawText(row.adjusted(0, (m_lines.isEmpty() ? 1.5 : 6.9) * line, 0, 9 * line),
                   Qt::TextWordWrap, m_addition.sentences);
  painter.setFont(boldFont(font()));
  painter.drawText(row, Qt::AlignVCenter, m_addition.title);

  painter.setFont(fixedFont(font()));
  const QFontMetricsF metrics(painter.font());
  row.translate(0, 1.9 * line);
  row.setHeight(1.2 * line);
  QRectF room = row;
  for (const Line& each : m_lines) {
    const QString text =
        each.label.rightJustified(7) + (each.text[0] != '-' ? "  " : " ") + each.text;
    painter.drawText(row, Qt::AlignVCenter, text);
    room.setLeft(
        std::max(room.left(), row.left() + metrics.horizontalAdvance(text) + 2 * bitsMargin));
    row.translate(0, row.height());
  }
  paintBits(painter, theme, room);
}

void BitsPane::paintBits(QPainter& painter, const Theme& theme, const QRectF& room) const {
  std::optional<study::bit_places> window;
  for (const Line& each : m_lines) {
    if (!each.places) continue;
    const study::bit_places before = window.value_or(*each.places);
    window = {std::max(each.places->highest, before.highest),
              std::min(each.places->lowest, before.lowest)};
  }
  if (!window) return;
  // Operands can lie thousands of places apart, and the digits should stay legible.
  const int top = window->highest;
  const int bottom = std::max(window->lowest,
                              top - std::max(format_of(m_addition.accumulator).precision + 16, 52));
  const double cell = std::min(15.0, (room.width() - 2 * bitsMargin) / (top - bottom + 1));
  const auto leftOf = [&](int place) { return room.left() + (top - place) * cell; };
  const int last = m_lastPlace.value_or(bottom);

  painter.setFont(smallFont(fixedFont(font())));
  const bool hasRoomForDigits = QFontMetricsF(painter.font()).horizontalAdvance('0') <= cell;
  double y = room.top() - room.height();
  for (const Line& each : m_lines) {
    y += room.height();
    if (!each.places) continue;
    int place = each.places->highest;
    for (const bool isSet :
         study::bits_at(each.value, {place, std::max(each.places->lowest, bottom)})) {
      const QRectF box(leftOf(place), y + 1, cell - 1, room.height() - 2);
      painter.fillRect(box, place-- < last ? (isSet ? theme.wrong : theme.wrongBackground)
                            : isSet        ? theme.faint
                                           : theme.grid);
      painter.setPen(isSet ? theme.background : theme.text);
      if (hasRoomForDigits) painter.drawText(box, Qt::AlignCenter, isSet ? "1" : "0");
    }
    painter.setPen(theme.faint);
    if (each.places->lowest < bottom)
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
  painter.drawLine(QLineF(cut, above + 2, cut, y + room.height()));
  const QString label = QString("no room below 2^%1").arg(last);
  const double width = QFontMetricsF(painter.font()).horizontalAdvance(label) + 8;
  painter.drawText(
      QRectF(cut + width < room.right() ? cut : cut - width, above, width, room.top() - above),
      Qt::AlignCenter, label);
}

}  // namespace sumscope::gui
