#include "model/bounds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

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

// The sum of size(term), in lanes so that it runs at the speed of memory.
template <class Size>
double total_of(values x, Size size) {
  std::array<double, 8> lanes{};
  with_type(x.type, [&]<class T>(T) {
    const T* terms = x.as<T>();
    const std::uint64_t whole = x.count / lanes.size() * lanes.size();
    for (std::uint64_t i = 0; i < whole; i += lanes.size()) {
      for (std::size_t l = 0; l < lanes.size(); ++l) lanes[l] += size(widen(terms[i + l]));
    }
    for (std::uint64_t i = whole; i < x.count; ++i) lanes[0] += size(widen(terms[i]));
  });
  return std::accumulate(lanes.begin(), lanes.end(), 0.0);
}

// factor · Σ|x|. The sum is tried again at a smaller scale if it overflows.
double times_magnitudes(double factor, values x, dtype accumulator) {
  const bool narrows = !holds(accumulator, x.type);
  for (const double scale : {1.0, 0x1p-70}) {
    const auto size = [&](double term) { return scale * std::abs(round_to(term, accumulator)); };
    const double total = narrows || scale != 1 ? total_of(x, size) : kept_magnitudes::of(x);
    if (total == 0) return 0;
    // What scaling flushes is far below one rounding of a total that overflowed.
    if (std::isfinite(total)) return inflate(factor * total, x.count + 2) / scale;
  }
  return infinity;
}

// What an accumulator narrower than the storage type loses before it adds.
double narrowing_bound(values x, dtype accumulator) {
  if (holds(accumulator, x.type)) return 0;
  const double total =
      total_of(x, [&](double term) { return std::abs(term - round_to(term, accumulator)); });
  return total == 0 ? 0 : inflate(total, x.count);
}

thread_local kept_magnitudes* innermost = nullptr;

}  // namespace

kept_magnitudes::kept_magnitudes(values x) : x_(x), outer_(std::exchange(innermost, this)) {}

kept_magnitudes::~kept_magnitudes() { innermost = outer_; }

double kept_magnitudes::of(values x) {
  const auto compute = [&] { return total_of(x, [](auto term) { return std::abs(term); }); };
  kept_magnitudes* kept = innermost;
  if (kept == nullptr || kept->x_.data != x.data || kept->x_.type != x.type ||
      kept->x_.count != x.count) {
    return compute();
  }
  if (!kept->total_) kept->total_ = compute();
  return *kept->total_;
}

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
  with_type(x.type, [&]<class T>(T) {
    for (const T term : std::span(x.as<T>(), x.count)) {
      const auto size = std::abs(widen(term));
      small_terms += (size < 0x1p-103F) - (size == 0);
    }
  });
  return static_cast<double>(small_terms) * 0x1p-126;
}

double running_bound(values x, dtype accumulator, double magnitudes, std::uint64_t additions) {
  const double adding =
      magnitudes == 0 ? 0 : inflate(magnitudes * unit_roundoff(accumulator), additions + 1);
  return add_up(narrowing_bound(x, accumulator), adding);
}

}  // namespace sumscope
