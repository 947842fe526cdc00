// An order is written once, against an adder. The adder loads the terms and says what an addition
// is, so the same order yields a value, the height of its tree, or an account of what it lost.
//
//   value leaf(i)      term i
//   value add(a, b)
//   value nothing()    the identity, −0: adding it is no addition
#pragma once

#include <algorithm>
#include <cmath>

#include "model/model.hpp"

namespace sumscope {

/// Adds in the hardware's `float` or `double`.
template <class Accumulator>
struct native_adder {
  using value = Accumulator;

  values x;

  value leaf(std::uint64_t i) const { return static_cast<value>(x[i]); }
  static value add(value a, value b) { return a + b; }
  static value nothing() { return -value{0}; }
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

  double narrow(double wide) const {
    if (type == dtype::f64) return wide;
    if (type == dtype::f32) return static_cast<float>(wide);
    return type == dtype::f16 ? widen(convert<f16>(wide)) : widen(convert<bf16>(wide));
  }
};

/// A value is the most additions that any term below it has passed through.
struct height_adder {
  using value = std::int64_t;

  static value leaf(std::uint64_t /*i*/) { return 0; }
  static value add(value a, value b) { return std::max(a, b) + (a < 0 || b < 0 ? 0 : 1); }
  static value nothing() { return -1; }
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

  const losses& found() const { return found_; }

 private:
  rounding_adder floats_;
  losses found_;
};

/// Calls `use` with the adder that computes values in `type`, and returns its result as a double.
template <class Use>
double with_value_adder(values x, dtype type, Use use) {
  if (type == dtype::f32) return use(native_adder<float>{x});
  if (type == dtype::f64) return use(native_adder<double>{x});
  return use(rounding_adder{x, type});
}

}  // namespace sumscope
