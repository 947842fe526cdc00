// The top of the `fixed` order on a GPU: the neighbour tree over the sums of tiles.
#pragma once

#include "gpu_kernels/fixed/tile.cuh"

namespace sumscope::gpu {

inline constexpr unsigned joined_by_a_thread = 8;

/// Rows of `length` sums. Each is cut into `runs` of what one team takes.
template <class Accumulator>
struct partial_sums {
  const Accumulator* data;
  std::uint64_t rows;
  std::uint64_t length;
  std::uint64_t runs;
  unsigned team_bits;  ///< a team is 2^team_bits threads, and at most a block
};

template <class Accumulator>
__global__ void __launch_bounds__(max_block)
    fixed_join(partial_sums<Accumulator> x, Accumulator* run_sums) {
  wait_for_previous_kernel();
  __shared__ Accumulator warp_sums[warp_size];
  const unsigned team = 1U << x.team_bits;
  const unsigned teams = blockDim.x >> x.team_bits;
  const unsigned member = threadIdx.x & (team - 1);
  const std::uint64_t count = x.rows * x.runs;
  for (std::uint64_t block = blockIdx.x; block * teams < count; block += gridDim.x) {
    const std::uint64_t index = block * teams + (threadIdx.x >> x.team_bits);
    const std::uint64_t row = x.runs == 1 ? index : index / x.runs;
    const std::uint64_t first = ((index - row * x.runs) * team + member) * joined_by_a_thread;
    const Accumulator* const from = x.data + row * x.length + first;
    const std::uint64_t rest = index < count && first < x.length ? x.length - first : 0;
    Accumulator sums[joined_by_a_thread];
#pragma unroll
    for (unsigned k = 0; k < joined_by_a_thread; ++k) {
      sums[k] = k < rest ? from[k] : -Accumulator{0};
    }
#pragma unroll
    for (unsigned step = 1; step < joined_by_a_thread; step *= 2) {
#pragma unroll
      for (unsigned k = 0; k < joined_by_a_thread; k += 2 * step) sums[k] += sums[k + step];
    }
    Accumulator sum = join_in_warp(sums[0], team);
    if (team > warp_size) {
      if (threadIdx.x % warp_size == 0) warp_sums[threadIdx.x / warp_size] = sum;
      __syncthreads();
      const unsigned warps = team / warp_size;
      sum = join_in_warp(
          member < warps ? warp_sums[(threadIdx.x - member) / warp_size + member] : 0, warps);
      __syncthreads();
    }
    if (member == 0 && index < count) run_sums[index] = canonical(sum);
  }
}

}  // namespace sumscope::gpu
