// What the kernels of the `fixed` order share. docs/strategies.md defines its rows, lanes, tiles,
// fold and neighbour tree.
#pragma once

#include "gpu_kernels/chain.cuh"
#include "gpu_kernels/load.cuh"
#include "number/fixed_order.hpp"

namespace sumscope::gpu {

inline constexpr unsigned all_lanes = 0xffffffff;

template <class Accumulator>
__device__ Accumulator canonical(Accumulator sum) {
  return isnan(sum) ? from_bits<Accumulator>(format_of(dtype_of<Accumulator>).nan()) : sum;
}

/// Adds the upper half of `sums` to the lower, and so on until all is in the first `Left`.
template <unsigned Left, class Accumulator, unsigned Size, unsigned Half = Size / 2>
__device__ void fold_in_thread(Accumulator (&sums)[Size]) {
  if constexpr (Half >= Left) {
#pragma unroll
    for (unsigned k = 0; k < Half; ++k) sums[k] += sums[k + Half];
    fold_in_thread<Left, Accumulator, Size, Half / 2>(sums);
  }
}

/// How many terms of a sum of `length` are in the tile that starts at `first`.
template <class Accumulator>
__device__ unsigned terms_in_tile(std::uint64_t length, std::uint64_t first) {
  constexpr std::uint64_t tile = fixed_tile_size(dtype_of<Accumulator>);
  return first < length ? static_cast<unsigned>(min(length - first, tile)) : 0;
}

/// A thread's part in a tile: it has `Across` places in each row, and loads `Down` rows before it
/// adds any. It takes tiles of at most `MaxRows` rows.
template <unsigned Across, unsigned Down, unsigned MaxRows = fixed_tile_rows>
struct tile_share {
  static constexpr unsigned across = Across;
  static constexpr unsigned loads = Across * Down;
  static constexpr bool repeats = Down < MaxRows;
};

/// The neighbour tree over each aligned `team` threads of a warp, a power of two.
template <class Accumulator>
__device__ Accumulator join_in_warp(Accumulator sum, unsigned team = warp_size) {
#pragma unroll
  for (unsigned step = 1; step < warp_size; step *= 2) {
    if (step < team) sum += __shfl_xor_sync(all_lanes, sum, step);
  }
  return sum;
}

}  // namespace sumscope::gpu
