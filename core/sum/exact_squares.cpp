#include "sum/exact_squares.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>

#include "sum/environment.hpp"
#include "sum/exact.hpp"
#include "sum/exact_products.hpp"

namespace sumscope {
namespace {

// The root then has 62 bits, and its square cannot overflow.
constexpr int kept_bits = 124;

// Digits weigh as in the long accumulator. The extra ones are for the factor n.
using wide_limbs = std::array<limb, long_accumulator::limb_count + 4>;

struct digit_range {
  int begin = 0;
  int end = 0;
};

digit_range non_zero(std::span<const limb> digits) {
  digit_range found{0, static_cast<int>(digits.size())};
  while (found.end > 0 && digits[found.end - 1] == 0) --found.end;
  while (found.begin < found.end && digits[found.begin] == 0) ++found.begin;
  return found;
}

void add_product(wide_limbs& total, int index, limb a, limb b, limb sign) {
  const std::uint64_t product = static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
  total[index] += sign * static_cast<limb>(product & digit_mask);
  total[index + 1] += sign * static_cast<limb>(product >> digit_bits);
}

// n·Σx² − (Σx)², which is never negative.
wide_limbs numerator(const long_accumulator& sum, const long_accumulator& squares,
                     std::uint64_t count) {
  wide_limbs total{};
  const auto of_squares = squares.finite_total().digits;
  const digit_range square_range = non_zero(of_squares);
  for (int i = square_range.begin; i < square_range.end; ++i) {
    add_product(total, i, of_squares[i], static_cast<limb>(count & digit_mask), 1);
    add_product(total, i + 1, of_squares[i], static_cast<limb>(count >> digit_bits), 1);
  }
  // No double has a bit below digit 34, which is half way to the digit of 1.
  constexpr int unit = -long_accumulator::base_exponent / digit_bits;
  const auto of_sum = sum.finite_total().digits;
  const digit_range range = non_zero(of_sum);
  for (int i = range.begin; i < range.end; ++i) {
    for (int j = range.begin; j < range.end; ++j) {
      add_product(total, i + j - unit, of_sum[i], of_sum[j], -1);
    }
  }
  propagate_carries(total.data(), static_cast<int>(total.size()));
  return total;
}

// Of 64-bit words, the most significant first. Returns whether anything remains.
bool divide_words(std::span<std::uint64_t> words, std::uint64_t divisor) {
  std::uint64_t remainder = 0;
  for (std::uint64_t& word : words) {
    const uint128 dividend = uint128{remainder} << 64 | word;
    word = static_cast<std::uint64_t>(dividend / divisor);
    remainder = static_cast<std::uint64_t>(dividend) - word * divisor;
  }
  return remainder != 0;
}

// Rounded down. The estimate has 52 bits, and one of Newton's steps never falls short.
std::uint64_t integer_root(uint128 square) {
  auto root = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(square)));
  root = static_cast<std::uint64_t>((root + square / root) / 2);
  while (uint128{root} * root > square) --root;
  return root;
}

}  // namespace

exact_squares::exact_squares(values x, std::uint64_t ddof, execution how) {
  long_accumulator sum;
  exact_add(sum, x, how);
  long_accumulator squares;
  if ((sum.flags() & seen::not_finite) == 0) exact_add_products(squares, x, x, how);
  set_variance(sum, squares, ddof);
}

exact_squares::exact_squares(const long_accumulator& sum, const long_accumulator& squares,
                             std::uint64_t ddof) {
  set_variance(sum, squares, ddof);
}

exact_squares::exact_squares(const long_accumulator& squares) {
  if ((squares.flags() & seen::not_finite) != 0) {
    special_ = from_bits<double>(squares.round(dtype::f64));
  } else {
    set_quotient(squares.finite_total().digits, 1, 1);
  }
}

void exact_squares::set_variance(const long_accumulator& sum, const long_accumulator& squares,
                                 std::uint64_t ddof) {
  const std::uint64_t count = sum.count();
  if (count <= ddof || (sum.flags() & seen::not_finite) != 0) {
    special_ = from_bits<double>(format_of(dtype::f64).nan());
  } else {
    set_quotient(numerator(sum, squares, count), count, count - ddof);
  }
}

void exact_squares::set_quotient(std::span<const limb> digits, std::uint64_t first,
                                 std::uint64_t second) {
  const auto [begin, end] = non_zero(digits);
  if (begin == end) return;

  // The top 289 bits or more, so that two 64-bit divisors leave more than are kept.
  std::array<std::uint64_t, 5> words{};
  const int lowest = end - 2 * static_cast<int>(words.size());
  for (int i = std::max(lowest, 0); i < end; ++i) {
    words[(end - 1 - i) / 2] |= static_cast<std::uint64_t>(digits[i])
                                << ((i - lowest) % 2 * digit_bits);
  }
  inexact_ = begin < lowest;
  inexact_ |= divide_words(words, first);
  inexact_ |= divide_words(words, second);

  int top = 0;
  while (words[top] == 0) ++top;
  const int length = 64 * (static_cast<int>(words.size()) - 1 - top) +
                     static_cast<int>(std::bit_width(words[top]));
  const int dropped = (length - kept_bits + 1) / 2 * 2;
  exponent_ = long_accumulator::base_exponent + lowest * digit_bits + dropped;
  for (int i = top; i < std::ssize(words); ++i) {
    const int shift = 64 * (static_cast<int>(words.size()) - 1 - i) - dropped;
    if (shift >= 0) {
      significand_ |= uint128{words[i]} << shift;
    } else if (shift > -64) {
      significand_ |= words[i] >> -shift;
      inexact_ |= words[i] << (64 + shift) != 0;
    } else {
      inexact_ |= words[i] != 0;
    }
  }
}

double exact_squares::round(dtype type, bool root) const {
  if (!is_finite()) return special_;
  if (significand_ == 0) return 0;
  const format f = format_of(type);
  if (!root) return to_double(encode_wide(false, significand_, exponent_, f, inexact_), type);
  const default_environment environment;
  const std::uint64_t below = integer_root(significand_);
  const bool inexact = inexact_ || uint128{below} * below != significand_;
  return to_double(encode({false, below, exponent_ / 2}, f, inexact), type);
}

std::pair<double, double> exact_squares::in_two_parts(bool root) const {
  const double high = round(dtype::f64, root);
  if (!std::isnormal(high)) return {high, 0};
  const int exponent = root ? exponent_ / 2 : exponent_;
  const double units = std::ldexp(high, -exponent);
  const auto whole = static_cast<int128>(units);
  const auto gap =
      static_cast<double>(static_cast<int128>(significand_) - (root ? whole * whole : whole));
  return {high, std::ldexp(root ? gap / (2 * units) : gap, exponent)};
}

}  // namespace sumscope
