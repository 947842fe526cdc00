#include "io/text/typed_sum.hpp"

#include <algorithm>
#include <utility>

#include "io/text/conversion.hpp"

namespace sumscope::io::text {
namespace {

constexpr int least_tens = -2000;
constexpr int least_twos = -8000;

}  // namespace

void typed_sum::bins::add(std::uint64_t term, bool negative, int exponent) {
  if (term == 0) return;
  const int128 flip = -int128{negative};
  const int128 value = (int128{term} ^ flip) - flip;
  if (static_cast<std::size_t>(exponent - lowest) < sums.size() || reach(exponent)) {
    sums[static_cast<std::size_t>(exponent - lowest)] += value;
  } else {
    strays.emplace_back(value, exponent);
  }
}

bool typed_sum::bins::reach(int exponent) {
  constexpr int few = 64;
  if (sums.empty()) lowest = exponent;
  const int below = std::max(lowest - exponent, 0);
  const int size = std::max(static_cast<int>(sums.size()) + below, exponent - lowest + 1);
  if (size > few && std::ssize(strays) < few) return false;
  sums.insert(sums.begin(), static_cast<std::size_t>(below), 0);
  sums.resize(static_cast<std::size_t>(size));
  lowest -= below;
  return true;
}

rational typed_sum::bins::total(int base) const {
  const auto scaled = [base](int128 value, int exponent) {
    return rational::of_integer(value, base == 2 ? exponent : 0, base == 2 ? 0 : exponent);
  };
  const rational factor = rational::of_integer(base);
  rational sum;
  for (std::size_t i = sums.size(); i-- > 0;) sum = sum * factor + rational::of_integer(sums[i]);
  sum = sum * scaled(1, lowest);
  for (const auto& [value, exponent] : strays) sum = sum + scaled(value, exponent);
  return sum;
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
  if (count > 19 || tens < least_tens) return add_in_pieces(text, negative, false, decimal_);
  decimal_.add(term, negative, static_cast<int>(tens));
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
    if (exponent - step < (hex ? least_twos : least_tens)) {
      whole = whole && c == '0';
      continue;
    }
    exponent -= step;
    piece = piece * (hex ? 16 : 10) + digit_value(c);
    if (piece >> 60 != 0) to.add(std::exchange(piece, 0), negative, static_cast<int>(exponent));
  }
  to.add(piece, negative, static_cast<int>(exponent));
  return whole;
}

rational typed_sum::total() const { return decimal_.total(10) + binary_.total(2); }

}  // namespace sumscope::io::text
