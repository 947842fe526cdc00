// What prefix, window and keyed sums are asked for, and where they write.
#pragma once

#include <optional>

#include <sumscope/statistics.hpp>

#include "number/values.hpp"

namespace sumscope {

/// The NaNs that stand for no value, and so are no terms.
struct skipping {
  bool all_nans = false;
  std::optional<std::uint64_t> marked = {};  ///< the bits of one such NaN, widened to a double

  bool any() const { return all_nans || marked; }
  bool operator()(double x) const { return x != x && (all_nans || bits_of(x) == marked); }
};

struct output_rule {
  statistic what = statistic::sum;
  std::uint64_t ddof = 0;
  dtype type = dtype::f64;  ///< to which each output is rounded
  skipping skip = {};

  bool needs_squares() const { return what == statistic::var || what == statistic::std; }
  /// With this many terms, whether the output is NaN whatever they are.
  bool lacks_terms(std::uint64_t count) const {
    return what != statistic::sum && count <= (needs_squares() ? ddof : 0);
  }
};

/// `value` as a T that holds it.
template <element T>
T held_as(double value) {
  if constexpr (std::is_same_v<T, f16>) {
    return convert<f16>(value);
  } else if constexpr (std::is_same_v<T, bf16>) {
    return {static_cast<std::uint16_t>(bits_of(static_cast<float>(value)) >> 16)};
  } else {
    return static_cast<T>(value);
  }
}

/// Memory for outputs, of a type that holds them.
struct output_array {
  void* data = nullptr;
  dtype type = dtype::f64;

  double operator[](std::uint64_t i) const { return values{data, type, i + 1}[i]; }
  void set(std::uint64_t i, double value) const {
    with_type(type, [&]<class T>(T) { static_cast<T*>(data)[i] = held_as<T>(value); });
  }
};

}  // namespace sumscope
