#include "views/one_number.hpp"

#include <QRegularExpression>
#include <cmath>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "io/typed_codes.hpp"
#include "operation/truth.hpp"
#include "report/captions.hpp"
#include "strings.hpp"
#include "widgets/prose.hpp"

namespace sumscope::gui {
namespace {

exact_number parsed(const QString& text) {
  // Far beyond any type's range, and still quick to compute with.
  constexpr int maxExponent = 9999;
  static const QRegularExpression hex(R"(^[+-]?0x([0-9a-f]+)\.?([0-9a-f]*)p([+-]?\d{1,4})$)",
                                      QRegularExpression::CaseInsensitiveOption);
  const QRegularExpressionMatch match = hex.match(text);
  bool isHex = false;
  const qulonglong digits = (match.captured(1) + match.captured(2)).toULongLong(&isHex, 16);
  const std::optional<io::typed_number> typed = io::typed_number::parse(text.toStdString());
  rational size;
  if (isHex) {
    size = rational::of_integer(
        digits, match.captured(3).toInt() - 4 * static_cast<int>(match.capturedLength(2)));
  } else if (!typed || std::abs(typed->tens) > maxExponent) {
    throw error(
        quote(text.toStdString()) +
        " is not a number such as 0.1, 1e-8 or 0x1.8p3, with an exponent of up to 4 digits");
  } else if (typed->form != io::typed_number::kind::finite) {
    const bool isNan = typed->form == io::typed_number::kind::nan;
    return exact_number::of(isNan ? NAN : typed->negative ? -HUGE_VAL : HUGE_VAL);
  } else if (!typed->digits.empty()) {
    size = rational::of_digits(typed->digits, 0, static_cast<int>(typed->tens));
  }
  return {text.startsWith('-') ? -size : size};
}

}  // namespace

QString exactDecimal(const rational& value) {
  // The sum of two doubles has no more.
  return qs(value.decimal(1400));
}

QString digitsOf(const rational& value) {
  const QString text = qs(value.decimal(24));
  return text == exactDecimal(value) ? text : "≈" + text;
}

OneNumber::OneNumber(const QString& text, dtype type) : m_type(type) {
  const int width = format_of(type).width();
  if (!text.startsWith("0b")) {
    m_typed = parsed(text);
    m_isNegative = text.startsWith('-');
    m_bits = to_bits(storedIn(type), type);
    return;
  }
  bool isBinary = false;
  m_bits = text.mid(2).toULongLong(&isBinary, 2);
  if (!isBinary || text.size() != 2 + width)
    throw error(QString("%1 has %2 bits").arg(qs(name_of(type))).arg(width).toStdString());
  m_typed = exact_number::of(to_double(m_bits, type));
  m_isNegative = text[2] == '1';
}

double OneNumber::storedIn(dtype type) const {
  return std::copysign(m_typed.round_to(type), m_isNegative ? -1 : 1);
}

QString OneNumber::flipped(int bit) const {
  const std::uint64_t bits = m_bits ^ std::uint64_t{1} << bit;
  const format f = format_of(m_type);
  return is_nan(bits, f) ? "0b" + QString::number(bits, 2).rightJustified(f.width(), '0')
                         : qs(hex_text(to_double(bits, m_type)));
}

Chart OneNumber::bits(const Theme& theme) const {
  const format f = format_of(m_type);
  const auto fieldOf = [f](int bit) {
    return bit == f.width() - 1 ? 0 : bit >= f.fraction_bits() ? 1 : 2;
  };
  Chart chart;
  chart.usesKey = false;
  chart.title = QString("In %1: the sign, %2 bits of exponent and %3 of fraction")
                    .arg(qs(name_of(m_type)))
                    .arg(f.exponent_bits)
                    .arg(f.fraction_bits());
  chart.x = {.title = {}, .hidden = true, .range = Span{0, std::max(f.width(), 32) + 1.0}};
  chart.y = {.title = {}, .hidden = true, .range = Span{}};
  const QColor colours[] = {theme.faint, theme.diverging(1), theme.diverging(-1)};
  for (int bit = f.width() - 1; bit >= 0; --bit) {
    const bool isSet = (m_bits >> bit & 1) != 0;
    const double left = f.width() - 1 - bit + fieldOf(bit) / 2.0;
    chart.boxes << Box{
        {left, left + 1},  {}, mix(theme.background, colours[fieldOf(bit)], isSet ? 1 : 0.2), false,
        isSet ? "1" : "0", bit};
  }
  chart.describe = [fieldOf](int bit) {
    const char* const names[] = {"the sign", "of the exponent", "of the fraction"};
    return plainTip(QString("Bit %1, %2. Click to flip it.").arg(bit).arg(names[fieldOf(bit)]));
  };
  return chart;
}

QStringList OneNumber::facts() const {
  const format f = format_of(m_type);
  const std::uint64_t size = m_bits & ~f.sign_bit();
  const std::uint64_t fraction = size % f.implicit_bit();
  if (!is_finite(m_bits, f)) {
    return {fraction == 0 ? "An exponent of all ones with no fraction is an infinity."
                          : "An exponent of all ones with any fraction is a NaN."};
  }
  const int field = static_cast<int>(size >> f.fraction_bits());
  const double value = to_double(m_bits, m_type);
  const auto textOf = [&](std::uint64_t bits) {
    return qs(shortest_text(to_double(bits, m_type), m_type));
  };
  QStringList neighbours{textOf(size == 0 ? (m_bits ^ f.sign_bit()) + 1 : m_bits - 1),
                         textOf(m_bits + 1)};
  if (m_isNegative) neighbours.swapItemsAt(0, 1);
  return {
      QString("Its fields say %1(%2 + %3 / 2^%4) × 2^(%5 − %6)%7.")
          .arg(m_isNegative ? "−" : "")
          .arg(field == 0 ? 0 : 1)
          .arg(fraction)
          .arg(f.fraction_bits())
          .arg(std::max(field, 1))
          .arg(f.max_exponent())
          .arg(field == 0 && fraction != 0 ? ": it is subnormal" : ""),
      "That is exactly " + (value == 0 ? textOf(m_bits) : exactDecimal(rational::of(value))) + '.',
      QString("Its neighbours are %1 and %2.").arg(neighbours[0], neighbours[1])};
}

Table OneNumber::roundings() const {
  Table table{{"type", "stores", "in hexadecimal", "error", "in ulps"}};
  for (const dtype type : all_dtypes) {
    const double value = storedIn(type);
    const deviation off = deviation_of(value, m_typed, type);
    const QString digits = std::isfinite(value) && value != 0 ? digitsOf(rational::of(value))
                                                              : qs(shortest_text(value, type));
    table.rows << TableRow{
        {{qs(name_of(type))},
         {digits},
         {qs(hex_text(value))},
         numericCell(qs(figure(off.absolute))),
         numericCell(off.absolute.finite ? qs(report::error_cell(off)) : "overflow")}};
  }
  return table;
}

QString OneNumber::html(const Theme& theme) const {
  return listHtml({}, facts()) + headingHtml("How it rounds in each type") +
         toHtml(roundings(), theme);
}

}  // namespace sumscope::gui
