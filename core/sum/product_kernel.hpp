// The vector code that turns exact products into doubles, for the exact sum to add.
#pragma once

#include <cstddef>

#include "number/format.hpp"

namespace sumscope {

/// Writes x[i]·y[i] as high[i] for the narrow types, whose products a double holds, and as
/// high[i] + low[i] for f64. False if that may not be exact: a product of doubles is near an end of
/// their range, or the target has no fused multiply-add.
using product_kernel = bool (*)(const void* x, const void* y, std::size_t count, double* high,
                                double* low);

product_kernel product_kernel_for(dtype storage, unsigned simd);

}  // namespace sumscope
