// What a cell says, in all the ways that people and programs write numbers.
#pragma once

#include <string>
#include <string_view>

#include "io/text/options.hpp"

namespace sumscope::io::text {

enum class content : std::uint8_t {
  missing,  ///< empty, a usual sign such as NA, null or ***, or a code of --missing
  number,
  several,  ///< stands for more than one number: `91.5 ± 0.2`, `...`
  text,     ///< anything else: a word, a date, a typing error
};

enum class notation : std::uint8_t { decimal, hex, infinity, nan };

struct spelling {
  content kind = content::text;
  notation form = notation::decimal;
  bool negative = false;
  bool accounting = false;  ///< negative by brackets or a trailing minus
  /// Whether it is a number if the decimal mark is a point, and if it is a comma.
  bool with_point = false;
  bool with_comma = false;
  std::string body;  ///< in ASCII and lower case, marks included, without sign, `0x` and unit
  std::string unit;  ///< a currency, % or unit beside the number

  /// Whether it has two readings, as 1,234 and 1.234 have.
  bool two_readings() const {
    return with_point && with_comma && body.find_first_of(".,") != std::string::npos;
  }
};

/// Takes either decimal mark, so that a clash with --decimal gets a message of its own.
spelling spell(std::string_view cell, const options& chosen);

/// Whether `cell` is a number, or a faulty one, by its first characters.
bool opens_like_number(std::string_view cell);

/// The `...` that NumPy, PyTorch and pandas print for the values that they leave out.
bool is_ellipsis(std::string_view cell);

struct plain_decimal {
  std::string text;    ///< with a decimal point and no thousands marks
  char thousands = 0;  ///< the mark that was removed
};

/// Empty if `body` is no decimal with these marks. `used.decimal` must be set. Thousands marks
/// must group the digits rightly: in threes, or in twos before the last three as in India.
std::optional<plain_decimal> without_marks(std::string_view body, marks used);

}  // namespace sumscope::io::text
