// One number as it was typed, and as each type stores it.
#pragma once

#include "base/exact_number.hpp"
#include "plot/chart.hpp"
#include "widgets/table.hpp"

namespace sumscope::gui {

class OneNumber {
 public:
  /// A decimal, a hexadecimal float, or `0b` and all the bits of `type`. Throws `error`.
  OneNumber(const QString& text, dtype type);

  /// A box for each bit, whose id counts from the last.
  Chart bits(const Theme& theme) const;
  /// The text of the number with that bit flipped.
  QString flipped(int bit) const;
  /// Its fields, exact decimal and neighbours, and how it rounds in each type.
  QString html(const Theme& theme) const;

 private:
  double storedIn(dtype type) const;
  Table roundings() const;
  QStringList facts() const;

  dtype m_type;
  exact_number m_typed;
  bool m_isNegative = false;
  std::uint64_t m_bits = 0;
};

/// Every digit of a finite value.
QString exactDecimal(const rational& value);
/// Up to 24 significant digits, after `≈` if there are more.
QString digitsOf(const rational& value);

}  // namespace sumscope::gui
