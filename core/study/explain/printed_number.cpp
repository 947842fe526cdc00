#include "study/explain/printed_number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"

namespace sumscope::study {
namespace {

// More than any double has, in digits and in decades.
constexpr int max_places = 2000;

[[noreturn]] void refuse(std::string_view text) {
  throw error(
      fmt::format("{} must be a number as it was printed, such as 0.000620646, -6.2e-4, 0x1.8p+2 "
                  "or inf, not {}",
                  option_text("value"), quote(text)));
}

template <class Number, class... Format>
bool read_whole(std::string_view text, Number& into, Format... format) {
  const auto [end, status] =
      std::from_chars(text.data(), text.data() + text.size(), into, format...);
  return status == std::errc{} && end == text.data() + text.size();
}

bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

}  // namespace

printed_number::printed_number(std::string_view text) : text_(text) {
  const bool negative = take_sign(text);
  if (text.empty() || text.starts_with('-')) refuse(text_);
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (!hex && (text[0] == '.' || (text[0] >= '0' && text[0] <= '9'))) {
    read_decimal(text, negative);
    return;
  }
  const bool read = hex ? read_whole(text.substr(2), nearest_, std::chars_format::hex)
                        : text.find('(') == std::string_view::npos && read_whole(text, nearest_);
  if (!read || std::signbit(nearest_)) refuse(text_);
  least_ = greatest_ = nearest_ = negative ? -nearest_ : nearest_;
  number_ = exact_number::of(nearest_);
}

void printed_number::read_decimal(std::string_view unsigned_text, bool negative) {
  const std::size_t mark = unsigned_text.find_first_of("eE");
  std::string digits(unsigned_text.substr(0, mark));
  int tens = 0;
  if (mark != std::string_view::npos) {
    std::string_view exponent = unsigned_text.substr(mark + 1);
    const bool down = take_sign(exponent);
    if (!read_whole(exponent, tens) || tens < 0 || tens > max_places) refuse(text_);
    if (down) tens = -tens;
  }
  if (digits.size() > max_places) refuse(text_);
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    tens -= static_cast<int>(digits.size() - point);
  }
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) refuse(text_);

  const rational size = rational::of_digits(digits, 0, tens);
  const rational centre = negative ? -size : size;
  const rational half_unit = rational::of_integer(1, -1, tens);
  number_ = {centre};
  nearest_ = centre.round_to(dtype::f64);
  if (std::isinf(nearest_)) throw error(quote(text_) + " is beyond the range of every type");
  if (size.sign() == 0 && tens >= -1) return;
  least_ = (centre - half_unit).round_up();
  greatest_ = -(-centre - half_unit).round_up();
}

printed_number printed_number::unrounded() const {
  printed_number whole = *this;
  whole.least_ = whole.greatest_ = nearest_;
  return whole;
}

bool printed_number::matches(double value, dtype type) const {
  if (!std::isfinite(value) || !number_.finite) return same_number(value, nearest_);
  if (least_ <= value && value <= greatest_) return true;
  // Just above a power of two, the shortest decimal can lie further off than half its last place.
  int exponent = 0;
  if (std::abs(std::frexp(value, &exponent)) != 0.5 || round_to(nearest_, type) != value)
    return false;
  return printed_number(shortest_text(value, type)).number_.finite == number_.finite;
}

double printed_number::distance(double value) const {
  if (!std::isfinite(value) || !number_.finite) {
    return same_number(value, nearest_) ? 0 : std::numeric_limits<double>::infinity();
  }
  return std::max({least_ - value, value - greatest_, 0.0});
}

}  // namespace sumscope::study
