#include "model/reference_products.hpp"

#include <cmath>
#include <limits>
#include <map>

#include "model/reference.hpp"

namespace sumscope {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

// `x` to 53 bits, whatever its exponent.
rational shortened(const rational& x) {
  if (x.sign() == 0) return x;
  const int exponent = x.binary_exponent();
  return rational::of((x * rational::of_integer(1, -exponent)).round_to(dtype::f64)) *
         rational::of_integer(1, exponent);
}

}  // namespace

rational reference_products(values x, values y) {
  // Products of 106 bits cannot overflow 128 in a batch of this many.
  constexpr std::uint64_t batch = std::uint64_t{1} << 20;
  rational total;
  for (std::uint64_t first = 0; first < x.count; first += batch) {
    std::map<int, int128> by_exponent;
    for (std::uint64_t i = first; i < x.count && i < first + batch; ++i) {
      if (!std::isfinite(x[i]) || !std::isfinite(y[i])) continue;
      int left = 0;
      int right = 0;
      const auto a = static_cast<std::int64_t>(std::frexp(x[i], &left) * 0x1p53);
      const auto b = static_cast<std::int64_t>(std::frexp(y[i], &right) * 0x1p53);
      by_exponent[left + right - 106] += int128{a} * b;
    }
    for (const auto& [exponent, sum] : by_exponent) {
      total = total + rational::of_integer(sum, exponent);
    }
  }
  return total;
}

double reference_dot(values x, values y, dtype type) {
  double non_finite = 0;
  bool only_minus_zeros = x.count != 0;
  for (std::uint64_t i = 0; i < x.count; ++i) {
    if (!std::isfinite(x[i]) || !std::isfinite(y[i])) non_finite += x[i] * y[i];
    only_minus_zeros =
        only_minus_zeros && (x[i] == 0 || y[i] == 0) && std::signbit(x[i]) != std::signbit(y[i]);
  }
  if (non_finite != 0) return std::isnan(non_finite) ? nan : non_finite;
  return only_minus_zeros ? -0.0 : reference_products(x, y).round_to(type);
}

rational variance_of(const rational& sum, const rational& squares, std::uint64_t count,
                     std::uint64_t ddof) {
  const rational n = rational::of_integer(count);
  return (n * squares - sum * sum) / (n * rational::of_integer(count - ddof));
}

double reference_variance(values x, std::uint64_t ddof, bool root, dtype type) {
  if (x.count <= ddof) return nan;
  for (std::uint64_t i = 0; i < x.count; ++i) {
    if (!std::isfinite(x[i])) return nan;
  }
  const rational variance = variance_of(reference_sum(x), reference_products(x, x), x.count, ddof);
  return (root ? square_root(variance) : variance).round_to(type);
}

rational square_root(const rational& x) {
  if (x.sign() == 0) return x;
  const int half = x.binary_exponent() >> 1;
  const rational square = x * rational::of_integer(1, -2 * half);  // in [1, 4)
  const auto step_from = [&](const rational& root) {
    return (square - root * root) / (root + root);
  };
  // Floats and the ties between them lie on a grid of 2^-60. Newton's method starts from the point
  // of that grid nearest the root, and each step gains 50 bits of the distance from there.
  rational root = rational::of(std::sqrt(square.round_to(dtype::f64)));
  root = root + rational::of(std::round(step_from(root).round_to(dtype::f64) * 0x1p60) * 0x1p-60);
  for (int step = 0; step < 3; ++step) root = root + shortened(step_from(root));
  return root * rational::of_integer(1, half);
}

}  // namespace sumscope
