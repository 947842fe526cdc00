#include "base/rational.hpp"

#include <fmt/format.h>

// GCC 12 sees uninitialised limbs in Boost's small-integer storage where there are none.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <limits>

namespace sumscope {
namespace {

namespace mp = boost::multiprecision;
using integer = mp::number<mp::cpp_int_backend<>, mp::et_off>;

integer power_of_ten(int exponent) { return mp::pow(integer(10), static_cast<unsigned>(exponent)); }

integer nearest_even(const integer& numerator, const integer& denominator) {
  integer quotient;
  integer remainder;
  mp::divide_qr(numerator, denominator, quotient, remainder);
  remainder *= 2;
  const bool up =
      remainder > denominator || (remainder == denominator && mp::bit_test(quotient, 0));
  return up ? quotient + 1 : quotient;
}

}  // namespace

// numerator / denominator · 2^twos, with a positive denominator. Keeping the power of two apart
// leaves the denominator at 1 for binary floats, so their sums need no common divisor.
struct rational::number {
  integer numerator = 0;
  integer denominator = 1;
  int twos = 0;

  /// The nearest integer to |x| · 2^more_twos · 10^tens, ties to even.
  integer scaled_magnitude(int more_twos, int tens) const {
    const int shift = twos + more_twos;
    return nearest_even(
        (mp::abs(numerator) << std::max(shift, 0)) * power_of_ten(std::max(tens, 0)),
        (denominator << std::max(-shift, 0)) * power_of_ten(std::max(-tens, 0)));
  }

  static number of(const integer& value, int twos, int tens) {
    return {value * power_of_ten(std::max(tens, 0)), power_of_ten(std::max(-tens, 0)), twos};
  }
};

rational::rational() {
  static const auto zero = std::make_shared<const number>();
  number_ = zero;
}

rational::rational(number value) : number_(std::make_shared<const number>(std::move(value))) {}

rational rational::of(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return rational({static_cast<std::int64_t>(std::ldexp(fraction, 53)), 1, exponent - 53});
}

rational rational::of_integer(int128 value, int twos, int tens) {
  const integer high = static_cast<std::int64_t>(value >> 64);
  return rational(
      number::of(high * (integer(1) << 64) + static_cast<std::uint64_t>(value), twos, tens));
}

rational rational::of_digits(std::string_view digits, int twos, int tens) {
  // Boost would read a leading zero as the mark of an octal number.
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  if (digits.empty()) return {};
  return rational(number::of(integer(std::string(digits)), twos, tens));
}

rational operator+(const rational& a, const rational& b) {
  if (a.sign() == 0) return b;
  if (b.sign() == 0) return a;
  const rational::number& x = *a.number_;
  const rational::number& y = *b.number_;
  const int twos = std::min(x.twos, y.twos);
  const integer common = mp::gcd(x.denominator, y.denominator);
  const integer x_scale = (y.denominator / common) << (x.twos - twos);
  const integer y_scale = (x.denominator / common) << (y.twos - twos);
  return rational({x.numerator * x_scale + y.numerator * y_scale,
                   x.denominator / common * y.denominator, twos});
}

rational operator-(const rational& a, const rational& b) { return a + -b; }

rational operator*(const rational& a, const rational& b) {
  const rational::number& x = *a.number_;
  const rational::number& y = *b.number_;
  return rational({x.numerator * y.numerator, x.denominator * y.denominator, x.twos + y.twos});
}

rational operator/(const rational& a, const rational& b) {
  const rational::number& y = *b.number_;
  return a * rational({y.denominator * b.sign(), mp::abs(y.numerator), -y.twos});
}

std::strong_ordering operator<=>(const rational& a, const rational& b) {
  return (a - b).sign() <=> 0;
}

bool operator==(const rational& a, const rational& b) { return (a - b).sign() == 0; }

rational rational::operator-() const {
  return rational({-number_->numerator, number_->denominator, number_->twos});
}

rational rational::abs() const { return sign() < 0 ? -*this : *this; }

int rational::sign() const { return number_->numerator.sign(); }

int rational::binary_exponent() const {
  const integer magnitude = mp::abs(number_->numerator);
  const int gap =
      static_cast<int>(mp::msb(magnitude)) - static_cast<int>(mp::msb(number_->denominator));
  const bool below = (magnitude << std::max(-gap, 0)) < (number_->denominator << std::max(gap, 0));
  return number_->twos + gap - (below ? 1 : 0);
}

double rational::round_to(dtype type) const {
  if (sign() == 0) return 0;
  const format f = format_of(type);
  const int last = std::max(binary_exponent() - f.fraction_bits(), f.quantum_exponent());
  const auto units = number_->scaled_magnitude(-last, 0).convert_to<std::uint64_t>();
  const double magnitude = std::ldexp(static_cast<double>(units), last);
  const bool overflows = magnitude >= std::ldexp(1.0, f.max_exponent() + 1);
  return std::copysign(overflows ? std::numeric_limits<double>::infinity() : magnitude, sign());
}

double rational::round_up() const {
  const double nearest = round_to(dtype::f64);
  const bool below = std::isinf(nearest) ? nearest < 0 : of(nearest) < *this;
  return below ? std::nextafter(nearest, std::numeric_limits<double>::infinity()) : nearest;
}

std::string rational::decimal(int digits) const {
  if (sign() == 0) return "0";
  // The estimate is never too high, and a digit too many means that it was too low.
  int exponent = static_cast<int>(std::floor(binary_exponent() * std::log10(2.0))) - 1;
  std::string text;
  do {
    ++exponent;
    text = number_->scaled_magnitude(0, digits - 1 - exponent).str();
  } while (std::ssize(text) > digits);
  text.erase(text.find_last_not_of('0') + 1);

  const auto whole_digits = static_cast<std::size_t>(std::max(exponent + 1, 0));
  if (exponent < -4 || exponent >= digits) {
    if (text.size() > 1) text.insert(1, 1, '.');
    text += fmt::format("e{:+03}", exponent);
  } else if (exponent < 0) {
    text = fmt::format("0.{:0<{}}{}", "", -exponent - 1, text);
  } else if (text.size() > whole_digits) {
    text.insert(whole_digits, 1, '.');
  } else {
    text.resize(whole_digits, '0');
  }
  return sign() < 0 ? '-' + text : text;
}

}  // namespace sumscope
