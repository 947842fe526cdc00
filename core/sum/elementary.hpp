// Elementary functions whose bits are the same at any place in an array and on any CPU, which a
// library's are not. Each is a fixed sequence of IEEE 754 operations on doubles, and is within a
// few of their ulps. A float is that result, rounded.
#pragma once

#include <span>
#include <string_view>

#include "number/values.hpp"
#include "sum/simd.hpp"

namespace sumscope {

struct elementary_function {
  std::string_view name;
  /// In place, on whole cache lines that start on one.
  void (*apply)(double* x, std::size_t count);
};

/// `gelu` is x·Φ(x), and `gelu_slope` its derivative.
std::span<const elementary_function> elementary_functions(unsigned simd = widest_simd());

/// For f32 or f64. `out` has the type of `x`, and may be where that is. A NaN is the canonical one.
/// Throws `std::invalid_argument` for an unknown name.
void apply_elementary(std::string_view name, values x, void* out, execution how = {});

}  // namespace sumscope
