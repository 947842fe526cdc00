// The last step of every exact sum: from a total in limbs to the bits in the output.
#pragma once

#include "number/limbs.hpp"

namespace sumscope::gpu {

/// What to do with a total.
struct rounding {
  void* output;
  dtype result;
  std::uint64_t length;  ///< the terms in each sum
  bool mean;

  __device__ void store(std::uint64_t index, std::uint64_t bits) const {
    if (result == dtype::f64) {
      static_cast<std::uint64_t*>(output)[index] = bits;
    } else if (result == dtype::f32) {
      static_cast<std::uint32_t*>(output)[index] = static_cast<std::uint32_t>(bits);
    } else {
      static_cast<std::uint16_t*>(output)[index] = static_cast<std::uint16_t>(bits);
    }
  }
};

/// Overwrites the limbs.
inline __device__ __noinline__ void write_result(limb* limbs, int count, std::uint32_t flags,
                                                 int base_exponent, rounding how,
                                                 std::uint64_t index) {
  const format f = format_of(how.result);
  if ((flags & seen::not_finite) != 0 || (how.mean && how.length == 0)) {
    return how.store(index, non_finite_sum(flags, f));
  }
  // Only the limbs in use, and one more for their carries.
  int first = 0;
  while (first + 1 < count && limbs[first] == 0) ++first;
  while (count - 2 > first && limbs[count - 1] == 0 && limbs[count - 2] == 0) --count;
  how.store(index, round_limbs(limbs + first, count - first, base_exponent + first * digit_bits,
                               how.mean ? how.length : 1, f, zero_sum(flags, how.length, f)));
}

}  // namespace sumscope::gpu
