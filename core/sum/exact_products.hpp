// Exact dot products. No product overflows or underflows; only the final rounding can.
#pragma once

#include "number/long_accumulator.hpp"
#include "number/values.hpp"
#include "sum/simd.hpp"

namespace sumscope {

/// Adds each x[i]·y[i], with the sign of a zero, an infinity or a NaN as IEEE 754 has it. The two
/// have one type and length. The total's count is not that of the products.
void exact_add_products(long_accumulator& total, values x, values y, execution how = {});

/// The dot product, rounded once to `type`.
double exact_dot_product(values x, values y, dtype type, execution how = {});

}  // namespace sumscope
