// An order is written once, against an adder. The adder loads the terms and says what an addition
// is, so the same order yields a value, its tree or the height of that, or what it lost.
//
//   value leaf(i)      term i
//   value add(a, b)
//   value nothing()    the identity, −0: adding it is no addition
//   value zero()       +0, for an order that starts from it: it only turns a sum of −0s into +0
//   value flush(a)     a, or a zero of its sign if it is a subnormal f32
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/model.hpp"

namespace sumscope {

/// `x`, or a zero of its sign if it is below the least normal f32.
template <class T>
T flushed_as_f32(T x) {
  // The hint keeps this a branch, off the critical path of a chain of additions.
  const bool is_tiny = std::abs(x) < std::numeric_limits<float>::min();
  return __builtin_expect_with_probability(is_tiny, 1, 0.0) ? std::copysign(T{0}, x) : x;
}

/// Adds in the hardware's `float` or `double`.
template <class Accumulator>
struct native_adder {
  using value = Accumulator;

  values x;

  // Inlined, the tests leave the loop, which can then be vectorised.
  [[gnu::always_inline]] value leaf(std::uint64_t i) const {
    if (x.type == dtype_of<value>) [[likely]] {
      return x.as<value>()[i];
    }
    using half_as_wide = std::conditional_t<std::is_same_v<value, double>, float, bf16>;
    if (x.type == dtype_of<half_as_wide>) return widen(x.as<half_as_wide>()[i]);
    return static_cast<value>(x[i]);
  }
  static value add(value a, value b) { return a + b; }
  static value nothing() { return -value{0}; }
  static value zero() { return 0; }
  static value flush(value a) { return std::is_same_v<value, float> ? flushed_as_f32(a) : a; }
};

/// Adds in any type by rounding a double. Rounding twice is harmless here, since a double has more
/// than twice the precision of each narrower type, plus two (Figueroa, SIGNUM Newsletter 1995).
struct rounding_adder {
  using value = double;

  values x;
  dtype type;

  value leaf(std::uint64_t i) const { return x.type == type ? x[i] : narrow(x[i]); }
  value add(value a, value b) const { return narrow(a + b); }
  static value nothing() { return -0.0; }
  static value zero() { return 0; }
  value flush(value a) const { return type == dtype::f32 ? flushed_as_f32(a) : a; }

  [[gnu::always_inline]] double narrow(double wide) const {
    if (type == dtype::f64) return wide;
    return type == dtype::f32 ? static_cast<float>(wide) : narrow_to_16_bits(wide);
  }

  double narrow_to_16_bits(double wide) const {
    return type == dtype::f16 ? narrow_to<f16>(wide) : narrow_to<bf16>(wide);
  }

  // Away from the ends of T's range, rounding to nearest even is a carry into the bits that stay.
  template <class T>
  static double narrow_to(double wide) {
    constexpr format f = format_of(dtype_of<T>);
    constexpr int dropped = 53 - f.precision;
    const std::uint64_t bits = bits_of(wide);
    const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023;
    if (std::abs(exponent) >= f.max_exponent()) [[unlikely]] {
      return widen(convert<T>(wide));
    }
    constexpr std::uint64_t below_half = (std::uint64_t{1} << (dropped - 1)) - 1;
    return from_bits<double>((bits + below_half + (bits >> dropped & 1)) >> dropped << dropped);
  }
};

/// A value is the most additions that any term below it has passed through.
struct height_adder {
  using value = std::int64_t;

  static value leaf(std::uint64_t /*i*/) { return 0; }
  static value add(value a, value b) { return std::max(a, b) + (a < 0 || b < 0 ? 0 : 1); }
  static value nothing() { return -1; }
  static value zero() { return -1; }
  static value flush(value a) { return a; }

  /// `total` after `terms` more terms were added to it one by one.
  static value after(value total, std::uint64_t terms) { return total + static_cast<value>(terms); }
};

/// Adds as `rounding_adder` does, and records swallowed terms and overflow.
class auditing_adder {
 public:
  struct value {
    double sum = -0.0;
    std::uint64_t terms = 0;  // non-zero and not yet swallowed
    std::uint64_t first = 0;
    std::uint64_t run_terms = 0;
    std::uint64_t run_index = 0;
  };

  auditing_adder(values x, dtype type) : floats_{x, type} {}

  value leaf(std::uint64_t i);
  value add(const value& a, const value& b);
  static value nothing() { return {}; }
  static value zero() { return {.sum = 0}; }
  value flush(const value& a);

  /// As adding the terms first, ..., last − 1 one by one, but quick while nothing is lost.
  value chain_onto(value total, std::uint64_t first, std::uint64_t last);

  const losses& found() const { return found_; }

 private:
  rounding_adder floats_;
  losses found_;
};

/// Adds as `rounding_adder` does, and reports each step.
class tracing_adder {
 public:
  using value = traced;

  tracing_adder(values x, dtype type, trace_sink& sink)
      : floats_{x, type}, sink_(sink), next_node_(static_cast<std::int64_t>(x.count)) {}

  value leaf(std::uint64_t i);
  value add(const value& a, const value& b) { return step(a, b, floats_.add(a.sum, b.sum)); }
  static value nothing() { return {}; }
  static value zero() { return {.sum = 0}; }
  value flush(const value& a) { return step(a, {}, floats_.flush(a.sum)); }

  /// Records that `a` and `b` gave sum + correction, unless that only passes one of them on.
  value step(const value& a, const value& b, double sum, double correction = 0,
             std::optional<compensation> method = {});

 private:
  rounding_adder floats_;
  trace_sink& sink_;
  std::int64_t next_node_;
};

/// Calls `use` with the adder that computes values in `type`, and returns its result as a double.
template <class Use>
double with_value_adder(values x, dtype type, Use use) {
  if (type == dtype::f32) return use(native_adder<float>{x});
  if (type == dtype::f64) return use(native_adder<double>{x});
  return use(rounding_adder{x, type});
}

}  // namespace sumscope
