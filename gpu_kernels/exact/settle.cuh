// From the bounds on a sum to the bits in the output, where the bounds are close enough.
#pragma once

#include "gpu_kernels/enclosure.cuh"
#include "gpu_kernels/exact/result.cuh"

namespace sumscope::gpu {

/// The sum lies from base + low to base + high. Out of line, since only means and unusual result
/// types need it.
inline __device__ __noinline__ bool settle_any_result(double base, double low, double high,
                                                      rounding how, std::uint64_t index) {
  if (!isfinite(base + (high - low))) return false;
  const bool zero = base == 0 && low == 0 && high == 0;
  if (zero) low = high = base;
  if (how.mean && !zero) {
    const auto length = static_cast<double>(how.length);
    const double quotient = base / length;
    low = __ddiv_rd(__dadd_rd(__fma_rd(-quotient, length, base), low), length);
    high = __ddiv_ru(__dadd_ru(__fma_ru(-quotient, length, base), high), length);
    base = quotient;
  }
  const bool wide = how.result == dtype::f64;
  const std::uint64_t least = to_bits(wide ? base + low : __dadd_rd(base, low), how.result);
  if (least != to_bits(wide ? base + high : __dadd_ru(base, high), how.result)) return false;
  how.store(index, least);
  return true;
}

/// Returns false, and writes nothing, if the bounds leave the result open.
template <class Result>
__device__ bool settle(const enclosure<Result>& sum, const rounding& how, std::uint64_t index) {
  if (how.mean || how.result != dtype_of<Result>) {
    if constexpr (sizeof(Result) == 8) {
      return settle_any_result(sum.sum, sum.lower, sum.upper, how, index);
    } else {
      return settle_any_result(sum.upper, __dadd_rd(sum.lower, -sum.upper), 0, how, index);
    }
  }
  Result result = 0;
  if (!sum.round(result)) return false;
  static_cast<Result*>(how.output)[index] = result;
  return true;
}

}  // namespace sumscope::gpu
