// Logarithm, power of two, sine and cosine from IEEE operations alone: libm's last bits differ
// between machines. Each is a Taylor series, good to a few ulps. Every operation here is part of
// the generators' frozen bits.
#pragma once

#include <array>
#include <utility>

#include "number/format.hpp"

namespace sumscope::io {

inline constexpr double ln_two = 0x1.62e42fefa39efp-1;

/// `exponent` must be in [-1022, 1023].
inline double power_of_two(int exponent) {
  return from_bits<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

/// The top 53 bits of `word` as a fraction in [0, 1).
inline double unit_fraction(std::uint64_t word) {
  return static_cast<double>(static_cast<std::int64_t>(word >> 11)) * 0x1p-53;
}

/// Σ c[k]·x^k, with the even and odd terms in separate chains to halve the latency.
template <std::size_t N>
double polynomial(const std::array<double, N>& c, double x) {
  static_assert(N % 2 == 0);
  const double square = x * x;
  double even = c[N - 2];
  double odd = c[N - 1];
  for (std::size_t k = N - 2; k != 0; k -= 2) {
    even = even * square + c[k - 2];
    odd = odd * square + c[k - 1];
  }
  return even + odd * x;
}

/// 1/first!, 1/(first + step)!, ... Factorials up to 22! are exact in a double.
template <std::size_t N>
constexpr std::array<double, N> inverse_factorials(std::size_t first, std::size_t step) {
  std::array<double, N> c{};
  for (std::size_t k = 0; k < N; ++k) {
    double factorial = 1;
    for (std::size_t i = 2; i <= first + k * step; ++i) factorial *= static_cast<double>(i);
    c[k] = 1 / factorial;
  }
  return c;
}

/// `x` must be positive and normal.
inline double natural_log(double x) {
  // x = 2^k·m with m in [√½, √2), and ln m = 2·atanh((m - 1)/(m + 1)).
  constexpr std::uint64_t root_half = 0x3fe6a09e667f3bcd;
  constexpr std::array<double, 10> series = {2.0,      2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,
                                             2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19};
  const std::int64_t k = static_cast<std::int64_t>(bits_of(x) - root_half) >> 52;
  const auto m = from_bits<double>(bits_of(x) - (static_cast<std::uint64_t>(k) << 52));
  const double s = (m - 1) / (m + 1);
  return static_cast<double>(k) * ln_two + s * polynomial(series, s * s);
}

/// 2^x for x in [0, 1].
inline double two_to_the(double x) {
  constexpr auto series = inverse_factorials<18>(0, 1);
  return polynomial(series, x * ln_two);
}

/// For |x| ≤ π/4.
inline std::pair<double, double> sine_and_cosine(double x) {
  constexpr auto sine = inverse_factorials<8>(1, 2);
  constexpr auto cosine = inverse_factorials<10>(0, 2);
  return {x * polynomial(sine, -x * x), polynomial(cosine, -x * x)};
}

}  // namespace sumscope::io
