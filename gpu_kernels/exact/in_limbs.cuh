// A team's exact sum of any terms, with each thread's limbs in local memory. That is slow, but it
// takes no shared memory from the kernels that rarely need it.
#pragma once

#include "gpu_kernels/exact/result.cuh"

namespace sumscope::gpu {

// A thread's terms of one sum: `count` of them, `stride` elements apart.
template <class T>
struct strided {
  const T* first;
  std::uint64_t count;
  std::uint64_t stride;
};

// What a team joins besides bounds.
struct limb_sum {
  limb value;
  __device__ void merge(const limb_sum& other) { value += other.value; }
};

struct flag_set {
  std::uint64_t value;
  __device__ void merge(const flag_set& other) { value |= other.value; }
};

/// Every thread that `team.any` asks must call this. The one that `writes` is its team's first.
template <class T, class Team>
__device__ __noinline__ void sum_in_limbs(Team team, strided<T> mine, bool writes, rounding how,
                                          std::uint64_t index) {
  constexpr format f = format_of(dtype_of<T>);
  constexpr int count = (f.max_exponent() - f.quantum_exponent() + 64) / digit_bits + 2;
  constexpr unsigned batch = 8;
  limb limbs[count] = {};
  std::uint32_t flags = 0;
#pragma unroll 1
  for (std::uint64_t done = 0; done < mine.count; done += batch) {
    bits_type<T> terms[batch];
#pragma unroll
    for (unsigned i = 0; i < batch; ++i) {
      terms[i] = done + i < mine.count ? bits_of(mine.first[(done + i) * mine.stride])
                                       : static_cast<bits_type<T>>(f.sign_bit());
    }
#pragma unroll
    for (const std::uint64_t bits : terms) {
      flags |= seen_in(bits, f);
      // An infinity or a NaN adds a number that the flags then override.
      const digits d = to_digits(decode(bits, f), f.quantum_exponent());
      limbs[d.index] += d.low;
      limbs[d.index + 1] += d.middle;
      if constexpr (sizeof(T) == 8) limbs[d.index + 2] += d.high;
    }
    if (done % (1 << 20) == (1 << 20) - batch) propagate_carries(limbs, count);
  }
#pragma unroll 1
  for (limb& each : limbs) {
    if (team.any(each != 0)) each = team.join(limb_sum{each}).value;
  }
  flags = static_cast<std::uint32_t>(team.join(flag_set{flags}).value);
  if (writes) write_result(limbs, count, flags, f.quantum_exponent(), how, index);
}

}  // namespace sumscope::gpu
