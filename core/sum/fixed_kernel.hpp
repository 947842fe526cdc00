// The vector code of `fixed`, for one thread.
#pragma once

#include "number/format.hpp"

namespace sumscope {

struct fixed_kernels {
  /// The sum of `length` consecutive values.
  double (*row)(const void* x, std::uint64_t length);
  /// The sums of `width` neighbouring columns of `length` values, `stride` elements apart.
  void (*columns)(const void* x, std::uint64_t length, std::uint64_t stride, std::size_t width,
                  double* sums);
};

fixed_kernels fixed_kernels_for(dtype storage, dtype accumulator, unsigned simd);

}  // namespace sumscope
