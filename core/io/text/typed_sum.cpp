#include "io/text/typed_sum.hpp"

#include <algorithm>
#include <utility>

#include "io/text/conversion.hpp"

namespace sumscope::io::text {
namespace {

constexpr int min_tens = -2000;
constexpr int min_twos = -8000;

}  // namespace

void typed_sum::bins::add(std::uint64_t term, bool negative, std::int64_t exponent) {
  if (term == 0) return;
  if (latest == nullptr || latest->first != exponent)
    latest = &*sums.try_emplace(static_cast<int>(exponent)).first;
  const int128 flip = -int128{negative};
  latest->second += (int128{term} ^ flip) - flip;
}

bool typed_sum::add_decimal(std::string_view text) {
  const bool negative = text[0] == '-';
  text.remove_prefix(static_cast<std::size_t>(negative));
  std::size_t at = 0;
  std::uint64_t term = 0;
  const auto take_digits = [&] {
    const std::size_t first = at;
    for (; at < text.size() && is_digit(text[at]); ++at) term = term * 10 + digit_value(text[at]);
    return static_cast<std::int64_t>(at - first);
  };
  std::int64_t count = take_digits();
  if (term == 0 && count == 1) count = 0;
  std::int64_t tens = 0;
  if (at < text.size() && lower_case(text[at]) != 'e') {
    ++at;
    tens = -take_digits();
    count -= tens;
  }
  if (at < text.size()) tens += exponent_of(text.substr(at + 1));
  if (count > 19 || tens < min_tens) return add_in_pieces(text, negative, false, decimal_);
  decimal_.add(term, negative, tens);
  return true;
}

bool typed_sum::add_hex(std::string_view body, bool negative) {
  return add_in_pieces(body, negative, true, binary_);
}

bool typed_sum::add_in_pieces(std::string_view text, bool negative, bool hex, bins& to) {
  const std::string_view mantissa = text.substr(0, text.find_first_of(hex ? "p" : "eE"));
  const std::size_t whole_digits = std::min(mantissa.find_first_of(".,"), mantissa.size());
  const int step = hex ? 4 : 1;
  // The weight of the digit that was taken last.
  std::int64_t exponent = exponent_of(text.substr(std::min(mantissa.size() + 1, text.size()))) +
                          step * static_cast<std::int64_t>(whole_digits);
  std::uint64_t piece = 0;
  bool whole = true;
  for (const char c : mantissa) {
    if (c == '.' || c == ',') continue;
    if (exponent - step < (hex ? min_twos : min_tens)) {
      whole = whole && c == '0';
      continue;
    }
    exponent -= step;
    piece = piece * (hex ? 16 : 10) + digit_value(c);
    if (piece >> 60 != 0) to.add(std::exchange(piece, 0), negative, exponent);
  }
  to.add(piece, negative, exponent);
  return whole;
}

rational typed_sum::total() const {
  rational sum;
  for (const auto& [tens, part] : decimal_.sums) sum = sum + rational::of_integer(part, 0, tens);
  for (const auto& [twos, part] : binary_.sums) sum = sum + rational::of_integer(part, twos);
  return sum;
}

}  // namespace sumscope::io::text
