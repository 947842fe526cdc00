// The `fixed` order for terms that are adjacent in memory.
#pragma once

#include "gpu_kernels/fixed/tile.cuh"

namespace sumscope::gpu {

/// The sum of one tile, by a team of threads whose places are packets. The team must span all the
/// lanes, or all the terms. Every thread of the warp must call this.
///
/// A fold pairs the lanes that differ by half of those left, so rotating the lanes does not change
/// it. That lets the packets start at the first 16-byte boundary, wherever the tile does. The terms
/// before the boundary begin the chains of the last lanes.
template <class Accumulator, class Share, class T>
__device__ Accumulator sum_tile(const T* tile, unsigned length, unsigned team, unsigned member) {
  constexpr unsigned size = packet<T>::size;
  const unsigned head =
      min(length, static_cast<unsigned>(-reinterpret_cast<std::uintptr_t>(tile) % 16 / sizeof(T)));
  const T* const body = tile + head;
  const unsigned packets = (length - head) / size;
  const unsigned tail = (length - head) % size;
  const unsigned tail_place = packets & (team * Share::across - 1);

  const packet<T> nothing = packet<T>::minus_zeros();
  T first_terms[size];
  T last_terms[size];
#pragma unroll
  for (unsigned k = 0; k < size; ++k) first_terms[k] = last_terms[k] = nothing[0];
  if (head != 0 && member == team - 1) {
#pragma unroll
    for (unsigned k = 1; k < size; ++k) {
      if (size - k <= head) first_terms[k] = *(body - (size - k));
    }
  }
  const bool has_tail = tail != 0 && (tail_place & (team - 1)) == member;
  if (has_tail) {
#pragma unroll
    for (unsigned k = 0; k + 1 < size; ++k) {
      if (k < tail) last_terms[k] = body[packets * size + k];
    }
  }

  Accumulator sums[Share::across * size];
#pragma unroll
  for (Accumulator& sum : sums) sum = -Accumulator{0};
#pragma unroll
  for (unsigned k = 0; k < size; ++k)
    sums[(Share::across - 1) * size + k] = widen_on_device(first_terms[k]);

  const T* from = body + member * size;
  int rest = static_cast<int>(packets - member);
#pragma unroll 1
  do {
    packet<T> loaded[Share::loads];
#pragma unroll
    for (unsigned i = 0; i < Share::loads; ++i) {
      loaded[i] =
          static_cast<int>(i * team) < rest ? packet<T>::load(from + i * team * size) : nothing;
    }
#pragma unroll
    for (unsigned i = 0; i < Share::loads; ++i) {
#pragma unroll
      for (unsigned k = 0; k < size; ++k)
        sums[i % Share::across * size + k] += widen_on_device(loaded[i][k]);
    }
    from += Share::loads * team * size;
    rest -= static_cast<int>(Share::loads * team);
  } while (Share::repeats && rest > 0);

  if (has_tail) {
#pragma unroll
    for (unsigned i = 0; i < Share::across; ++i) {
#pragma unroll
      for (unsigned k = 0; k + 1 < size; ++k) {
        if (tail_place == i * team + member) sums[i * size + k] += widen_on_device(last_terms[k]);
      }
    }
  }

  fold_in_thread<size>(sums);
  Accumulator lanes[size];
#pragma unroll
  for (unsigned k = 0; k < size; ++k) lanes[k] = sums[k];
  for (unsigned half = team / 2; half != 0; half /= 2) {
#pragma unroll
    for (Accumulator& sum : lanes) sum += __shfl_xor_sync(all_lanes, sum, half);
  }
  fold_in_thread<1>(lanes);
  return lanes[0];
}

inline constexpr unsigned short_row_block = 128;

/// Rows of at most a tile, each for a team of 2^team_bits threads.
template <class T>
struct short_rows {
  const T* data;
  std::uint64_t rows;
  unsigned length;
  unsigned team_bits;
};

template <class T, class Accumulator, class Share>
__global__ void __launch_bounds__(short_row_block, min_resident)
    fixed_short_rows(short_rows<T> x, Accumulator* row_sums) {
  const unsigned team = 1U << x.team_bits;
  const unsigned teams = blockDim.x >> x.team_bits;
  const unsigned member = threadIdx.x & (team - 1);
  for (std::uint64_t block = blockIdx.x; block * teams < x.rows; block += gridDim.x) {
    const std::uint64_t row = block * teams + (threadIdx.x >> x.team_bits);
    const Accumulator sum = sum_tile<Accumulator, Share>(x.data + row * x.length,
                                                         row < x.rows ? x.length : 0, team, member);
    if (member == 0 && row < x.rows) row_sums[row] = canonical(sum);
  }
}

/// Rows, each cut into `runs` of `run` tiles. A run is at most 32 tiles and the teams of a block,
/// and is a power of two unless it is the whole row.
template <class T>
struct long_rows {
  const T* data;
  std::uint64_t rows;
  std::uint64_t length;
  std::uint64_t runs;
  unsigned run;
};

/// A row of a tile is one packet for each thread of a team: a warp, or for input narrower than its
/// accumulator a half or a quarter of one.
template <class T, class Accumulator>
inline constexpr unsigned tile_team = fixed_lanes(dtype_of<Accumulator>) / packet<T>::size;

template <class T, class Accumulator, class Share, unsigned MaxBlock>
__global__ void __launch_bounds__(MaxBlock, min_resident)
    fixed_long_rows(long_rows<T> x, Accumulator* run_sums) {
  wait_for_previous_kernel();
  constexpr unsigned team = tile_team<T, Accumulator>;
  constexpr unsigned tile = fixed_tile_size(dtype_of<Accumulator>);
  __shared__ Accumulator tile_sums[MaxBlock / team];
  // Threads of an incomplete last warp get no work.
  const unsigned warps = blockDim.x / warp_size;
  if (threadIdx.x / warp_size >= warps) return;
  const unsigned runs_in_block = warps * (warp_size / team) / x.run;
  const unsigned my_team = threadIdx.x / team;
  const unsigned my_run = my_team / x.run;
  const unsigned member = threadIdx.x % team;
  const std::uint64_t count = x.rows * x.runs;

  for (std::uint64_t block = blockIdx.x; block * runs_in_block < count; block += gridDim.x) {
    const std::uint64_t index = block * runs_in_block + my_run;
    const std::uint64_t row = x.runs == 1 ? index : x.rows == 1 ? 0 : index / x.runs;
    const std::uint64_t first = ((index - row * x.runs - my_run) * x.run + my_team) * tile;
    const bool works = my_run < runs_in_block && index < count;
    const unsigned length = works ? terms_in_tile<Accumulator>(x.length, first) : 0;
    const Accumulator sum =
        sum_tile<Accumulator, Share>(x.data + row * x.length + first, length, team, member);
    if (x.run == 1) {
      if (member == 0 && works) run_sums[index] = canonical(sum);
      continue;
    }
    if (member == 0) tile_sums[my_team] = sum;
    __syncthreads();
    const unsigned lane = threadIdx.x % warp_size;
    for (unsigned run = threadIdx.x / warp_size; run < runs_in_block; run += warps) {
      const Accumulator joined =
          join_in_warp(lane < x.run ? tile_sums[run * x.run + lane] : -Accumulator{0});
      const std::uint64_t place = block * runs_in_block + run;
      if (lane == 0 && place < count) run_sums[place] = canonical(joined);
    }
    if ((block + gridDim.x) * runs_in_block < count) __syncthreads();
  }
}

}  // namespace sumscope::gpu
