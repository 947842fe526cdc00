// A block's sum: a grid-stride chain in each thread, a shuffle tree in each warp, and one more over
// the warps. Blocks of any size work, since no lane reads from one that is missing.
#pragma once

#include "gpu_kernels/load.cuh"
#include "number/compensation.hpp"

namespace sumscope::gpu {

template <class Accumulator>
struct plain_sum {
  using number = Accumulator;

  number sum;

  __device__ void add(number term) { sum += term; }
  __device__ void add(plain_sum other) { sum += other.sum; }
  __device__ plain_sum from_lane_above(unsigned mask, unsigned distance) const {
    return {__shfl_down_sync(mask, sum, distance)};
  }
  __device__ number result() const { return sum; }
};

/// Compensation turns an infinity into NaN, so the plain sum comes along to stand in for it. A
/// kernel that waits for memory has time for the extra addition.
template <class Accumulator>
struct kahan_sum {
  using number = Accumulator;

  compensated<number> state;
  number plain;

  __device__ void add(number term) {
    state = kahan_step(state, term);
    plain += term;
  }
  __device__ void add(kahan_sum other) {
    state = join(state, other.state);
    plain += other.plain;
  }
  __device__ kahan_sum from_lane_above(unsigned mask, unsigned distance) const {
    return {{__shfl_down_sync(mask, state.sum, distance),
             __shfl_down_sync(mask, state.correction, distance)},
            __shfl_down_sync(mask, plain, distance)};
  }
  __device__ number result() const {
    const number total = state.sum + state.correction;
    return isfinite(total) ? total : plain;
  }
};

inline __device__ std::uint64_t thread_in_grid() {
  return std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

inline __device__ std::uint64_t threads_in_grid() { return std::uint64_t{gridDim.x} * blockDim.x; }

/// Chains term(first), term(first + stride), ... below `count`, from +0.
template <class Sum, class Term>
__device__ Sum thread_sum(std::uint64_t first, std::uint64_t stride, std::uint64_t count,
                          Term term) {
  // Loads are issued together, and added in order afterwards. At the default launch shape, eight of
  // 4 bytes keep 4 MB in flight, above the 2 MB that 3 TB/s and a latency of 0.7 µs call for.
  constexpr unsigned batch = 8;
  Sum mine{};
  std::uint64_t i = first;
  for (; i + (batch - 1) * stride < count; i += batch * stride) {
    decltype(term(i)) terms[batch];
#pragma unroll
    for (unsigned k = 0; k < batch; ++k) terms[k] = term(i + k * stride);
#pragma unroll
    for (const auto& loaded : terms) mine.add(loaded);
  }
#pragma unroll 1
  for (; i < count; i += stride) mine.add(term(i));
  return mine;
}

/// The sum of the first `count` lanes, in lane 0. The warp has `lanes` lanes, and all must call.
template <class Sum>
__device__ Sum warp_sum(Sum mine, unsigned lanes, unsigned count) {
  const unsigned mask = ~0U >> (warp_size - lanes);
#pragma unroll
  for (unsigned distance = warp_size / 2; distance != 0; distance /= 2) {
    const Sum other = mine.from_lane_above(mask, distance);
    if (threadIdx.x % warp_size + distance < count) mine.add(other);
  }
  return mine;
}

/// The sum over the block, in thread 0. A second call needs a barrier before it.
template <class Sum>
__device__ Sum block_sum(Sum mine) {
  __shared__ Sum warp_sums[max_block / warp_size];
  const unsigned warp = threadIdx.x / warp_size;
  const unsigned warps = (blockDim.x + warp_size - 1) / warp_size;
  const unsigned lanes = min(warp_size, blockDim.x - warp * warp_size);
  mine = warp_sum(mine, lanes, lanes);
  if (threadIdx.x % warp_size == 0) warp_sums[warp] = mine;
  __syncthreads();
  if (warp != 0) return mine;
  return warp_sum(threadIdx.x < warps ? warp_sums[threadIdx.x] : Sum{}, lanes, warps);
}

/// This block's share of `x`, in thread 0.
template <class Sum, class T>
__device__ Sum block_sum_of(const T* __restrict__ x, std::uint64_t count) {
  return block_sum(thread_sum<Sum>(
      thread_in_grid(), threads_in_grid(), count,
      [x](std::uint64_t i) { return static_cast<typename Sum::number>(widen_on_device(x[i])); }));
}

template <class Sum, class T>
__global__ void __launch_bounds__(max_block, min_resident)
    first_pass(const T* __restrict__ x, std::uint64_t count, Sum* __restrict__ partials) {
  const Sum mine = block_sum_of<Sum>(x, count);
  if (threadIdx.x == 0) partials[blockIdx.x] = mine;
}

}  // namespace sumscope::gpu
