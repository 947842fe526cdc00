#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "operation/truth.hpp"

namespace sumscope::study {

/// A number as some program printed it. It stands for every value that rounds to those digits,
/// except that `0` and `0.0`, which is how zero itself is printed, stand for nothing else.
class printed_number {
 public:
  /// A decimal such as `-6.2065e-4`, a hexadecimal float, which is exact, `inf` or `nan`. Throws
  /// `error`.
  explicit printed_number(std::string_view text);

  const std::string& text() const { return text_; }
  const exact_number& number() const { return number_; }

  /// Whether `value`, a number of `type`, prints so: rounded to these digits, with a tie going
  /// either way, or as the shortest decimal that reads back.
  bool matches(double value, dtype type) const;

  /// From `value` to the nearest number that prints so; infinite if only one of them is finite.
  double distance(double value) const;

  /// Of the range of numbers that print so.
  double width() const { return number_.finite ? std::max(greatest_ - least_, 0.0) : 0; }

  /// The same text, standing only for the nearest double.
  printed_number unrounded() const;

 private:
  void read_decimal(std::string_view unsigned_text, bool negative);

  std::string text_;
  exact_number number_;
  double nearest_ = 0;
  // The least and the greatest double that print so. With over 17 digits there may be none.
  double least_ = 0;
  double greatest_ = 0;
};

}  // namespace sumscope::study
