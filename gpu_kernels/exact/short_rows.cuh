// Rows that a block or less sums alone, between bounds.
#pragma once

#include <bit>

#include "gpu_kernels/arguments.hpp"
#include "gpu_kernels/exact/in_limbs.cuh"
#include "gpu_kernels/exact/settle.cuh"
#include "gpu_kernels/load.cuh"
#include "number/pieces.hpp"

namespace sumscope::gpu {

// The value in the thread whose lane differs from this one's by `bit`.
template <class Sum>
__device__ Sum exchange(Sum sum, unsigned bit) {
  unsigned words[sizeof sum / sizeof(unsigned)];
  memcpy(words, &sum, sizeof sum);
#pragma unroll
  for (unsigned& word : words) word = __shfl_xor_sync(0xffffffff, word, static_cast<int>(bit));
  memcpy(&sum, words, sizeof sum);
  return sum;
}

// A power of two of neighbouring threads: part of a warp, or the whole block.
template <bool WholeBlock>
struct row_team {
  unsigned size;

  __device__ bool any(bool mine) const {
    return (WholeBlock ? __syncthreads_or(mine) : __any_sync(0xffffffff, mine)) != 0;
  }

  /// The first thread gets the total.
  template <class Sum>
  __device__ Sum join(Sum sum) const {
    if constexpr (WholeBlock) {
      __shared__ double slots[max_block / warp_size * sizeof(Sum) / sizeof(double)];
      auto* const warps = reinterpret_cast<Sum*>(slots);
      sum = row_team<false>{warp_size}.join(sum);
      if (threadIdx.x % warp_size == 0) warps[threadIdx.x / warp_size] = sum;
      __syncthreads();
      if (threadIdx.x >= warp_size) return sum;
      return row_team<false>{size / warp_size}.join(warps[threadIdx.x & (size / warp_size - 1)]);
    } else {
      for (unsigned half = size / 2; half != 0; half /= 2) sum.merge(exchange(sum, half));
      return sum;
    }
  }
};

/// The packets that a thread has in flight, and the fewest that are worth a thread.
inline constexpr unsigned row_batch = 4;
inline constexpr unsigned row_share = 4;
inline constexpr unsigned row_block = 256;
/// Holds a thread to 64 registers; the rare path would otherwise take 160 for f64.
inline constexpr unsigned row_resident = 4;

template <class T, bool WholeBlock>
__global__ void __launch_bounds__(WholeBlock ? max_block : row_block, WholeBlock ? 1 : row_resident)
    exact_rows_by_teams(const T* x, std::uint64_t rows, unsigned team_bits, rounding how) {
  constexpr unsigned size = packet<T>::size;
  const row_team<WholeBlock> team{1U << team_bits};
  const unsigned member = threadIdx.x & (team.size - 1);
  const std::uint64_t row = (std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x) >> team_bits;
  const unsigned length = row < rows ? static_cast<unsigned>(how.length) : 0;
  x += row * length;

  const auto misaligned =
      static_cast<unsigned>(-reinterpret_cast<std::uintptr_t>(x) % sizeof(packet<T>) / sizeof(T));
  const unsigned head = min(length, misaligned);
  const unsigned packets = (length - head) / size;
  enclosure<accumulator_of<T>> sum;
#pragma unroll 1
  for (unsigned first = member; first < packets; first += row_batch * team.size) {
    packet<T> loaded[row_batch];
#pragma unroll
    for (unsigned i = 0; i < row_batch; ++i) {
      const unsigned at = first + i * team.size;
      loaded[i] = at < packets ? packet<T>::load(x + head + at * size) : packet<T>::minus_zeros();
    }
#pragma unroll
    for (const packet<T>& terms : loaded) {
#pragma unroll
      for (unsigned k = 0; k < size; ++k) sum.add(widen_on_device(terms[k]));
    }
  }
#pragma unroll 1
  for (unsigned i = member; i < length - packets * size; i += team.size) {
    sum.add(widen_on_device(x[i < head ? i : i + packets * size]));
  }

  sum = team.join(sum);
  const bool open = member == 0 && row < rows && !settle(sum, how, row);
  if (team.any(open)) {
    const strided<T> mine{x + member, (length + team.size - 1 - member) >> team_bits, team.size};
    sum_in_limbs(team, mine, open, how, row);
  }
}

template <class T>
cudaError_t sum_short_rows(const row_sums& work, const rounding& how, unsigned multiprocessors) {
  const std::uint64_t useful = std::bit_ceil(divide_up(work.columns / packet<T>::size, row_share));
  // A warp is enough where the rows then fill the card four times over. Otherwise larger teams keep
  // the last wave of blocks short.
  const std::uint64_t wanted = std::bit_floor(
      std::max<std::uint64_t>(std::uint64_t{multiprocessors} * 8192 / work.rows, warp_size));
  const std::uint64_t largest =
      work.rows < std::uint64_t{2} * multiprocessors ? max_block : row_block;
  const auto team = static_cast<unsigned>(std::min({useful, wanted, largest}));
  const bool whole_block = team > warp_size;
  const unsigned block = whole_block ? team : row_block;
  return launch(whole_block ? exact_rows_by_teams<T, true> : exact_rows_by_teams<T, false>,
                {grid_for(divide_up(work.rows, block / team)), block}, work.stream,
                static_cast<const T*>(work.input), work.rows,
                static_cast<unsigned>(std::countr_zero(team)), how);
}

}  // namespace sumscope::gpu
