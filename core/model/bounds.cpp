#include "model/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "number/values.hpp"

namespace sumscope {
namespace {

constexpr double least = std::numeric_limits<double>::denorm_min();

// (1+u)^height − 1 by squaring, kept as the excess over 1 so that nothing cancels.
double growth(double u, std::uint64_t height) {
  const auto times = [](double a, double b) { return a == 0 ? b : inflate(a + b + a * b, 3); };
  double total = 0;
  for (double power = u; height != 0; height /= 2) {
    if (height % 2 == 1) total = times(total, power);
    power = times(power, power);
  }
  return total;
}

// factor · Σ|x|. The sum is tried again at a smaller scale if it overflows.
double times_magnitudes(double factor, values x, dtype accumulator) {
  const bool narrows = !holds(accumulator, x.type);
  for (const double scale : {1.0, 0x1p-70}) {
    double total = 0;
    for (std::uint64_t i = 0; i < x.count; ++i) {
      total += scale * std::abs(narrows ? round_to(x[i], accumulator) : x[i]);
    }
    if (total == 0) return 0;
    // What scaling flushes is far below one rounding of a total that overflowed.
    if (std::isfinite(total)) return inflate(factor * total, x.count + 2) / scale;
  }
  return infinity;
}

// What an accumulator narrower than the storage type loses before it adds.
double narrowing_bound(values x, dtype accumulator) {
  if (holds(accumulator, x.type)) return 0;
  double total = 0;
  for (std::uint64_t i = 0; i < x.count; ++i) total += std::abs(x[i] - round_to(x[i], accumulator));
  return total == 0 ? 0 : inflate(total, x.count);
}

}  // namespace

double unit_roundoff(dtype type) { return std::ldexp(1.0, -format_of(type).precision); }

double half_spacing(double value, dtype type) {
  const format f = format_of(type);
  const int last = value == 0 ? f.quantum_exponent() : std::ilogb(value) - f.fraction_bits();
  return std::max(std::ldexp(0.5, std::max(last, f.quantum_exponent())), least);
}

double inflate(double value, std::uint64_t roundings) {
  // (1−u)^-k ≤ 1 + 2ku while ku ≤ 1/2. Two more cover this line, and the step covers underflow.
  return std::nextafter(value * (1 + static_cast<double>(roundings + 2) * 0x1p-52), infinity);
}

double add_up(double a, double b) {
  return a == 0 || b == 0 ? a + b : std::nextafter(a + b, infinity);
}

double tree_bound(values x, dtype accumulator, std::uint64_t height) {
  const double narrowing = narrowing_bound(x, accumulator);
  if (height == 0 || x.count < 2) return narrowing;
  const double u = unit_roundoff(accumulator);
  const double factor = std::min(growth(u, height), static_cast<double>(x.count - 1) * u);
  return add_up(narrowing, times_magnitudes(factor, x, accumulator));
}

double flushing_bound(values x) {
  // From 2^-103 up every f32 is a multiple of 2^-126, and so is any sum of them. Each smaller term
  // can be in one flushed piece, and a piece that has none is not subnormal.
  std::uint64_t small_terms = 0;
  for (std::uint64_t i = 0; i < x.count; ++i) {
    small_terms += x[i] != 0 && std::abs(x[i]) < 0x1p-103 ? 1 : 0;
  }
  return static_cast<double>(small_terms) * 0x1p-126;
}

double running_bound(values x, dtype accumulator, double magnitudes, std::uint64_t additions) {
  const double adding =
      magnitudes == 0 ? 0 : inflate(magnitudes * unit_roundoff(accumulator), additions + 1);
  return add_up(narrowing_bound(x, accumulator), adding);
}

}  // namespace sumscope
