// Columns that a block or less sums alone, between bounds. Neighbouring threads take neighbouring
// columns, so nothing is transposed.
#pragma once

#include <bit>

#include "gpu_kernels/arguments.hpp"
#include "gpu_kernels/exact/in_limbs.cuh"
#include "gpu_kernels/exact/settle.cuh"
#include "gpu_kernels/load.cuh"
#include "number/pieces.hpp"

namespace sumscope::gpu {

// A block is cut into tiles of `height` × `width` threads. A tile takes `width` neighbouring groups
// of columns, and a team is one of its columns of threads.
struct column_tiles {
  std::uint64_t count;
  std::uint64_t per_slab;
  std::uint64_t inner;
  unsigned width;
  unsigned height;  // a power of two
  unsigned per_block;
};

/// Their bounds fit the 48 KiB of shared memory that any card allows a block.
inline constexpr unsigned max_column_threads = 512;
/// A thread has this many times 16 bytes in flight, or 16 single terms.
inline constexpr unsigned column_batch = 4;
/// The threads that fill a multiprocessor at 64 registers each.
inline constexpr unsigned column_fill = 1024;

struct column_team {
  unsigned width;
  unsigned height;
  unsigned member;  // `height` in a thread that is in no tile
  void* slots;

  __device__ bool any(bool mine) const { return __syncthreads_or(mine) != 0; }

  /// The first member gets the total.
  template <class Sum>
  __device__ Sum join(Sum sum) const {
    Sum* const mine = static_cast<Sum*>(slots) + threadIdx.x;
    __syncthreads();
    for (unsigned half = height / 2; half != 0; half /= 2) {
      if (member - half < half) *mine = sum;
      __syncthreads();
      if (member < half) sum.merge(mine[std::size_t{half} * width]);
    }
    return sum;
  }
};

// Neighbouring columns, which one load serves.
template <class T, unsigned Size>
struct alignas(Size * sizeof(T)) group {
  T terms[Size];
};

template <class T, unsigned Size>
struct enclosures {
  enclosure<accumulator_of<T>> each[Size];

  __device__ void add(const group<T, Size>& more) {
#pragma unroll
    for (unsigned k = 0; k < Size; ++k) each[k].add(widen_on_device(more.terms[k]));
  }

  __device__ void merge(const enclosures& other) {
#pragma unroll
    for (unsigned k = 0; k < Size; ++k) each[k].merge(other.each[k]);
  }
};

template <class T, unsigned Size>
__global__ void __launch_bounds__(max_block, min_resident)
    exact_columns_by_teams(const T* __restrict__ x, column_tiles tiles, rounding how) {
  constexpr unsigned batch =
      Size == 1 ? 16 : std::size_t{column_batch} * 16 / sizeof(group<T, Size>);
  __shared__ double slots[max_column_threads * sizeof(enclosures<T, Size>) / sizeof(double)];
  const unsigned line = threadIdx.x / tiles.width;
  const unsigned own_tile = line / tiles.height;
  const column_team team{tiles.width, tiles.height,
                         own_tile < tiles.per_block ? line % tiles.height : tiles.height, slots};
  const std::uint64_t stride = tiles.inner * tiles.height;

  for (std::uint64_t first = std::uint64_t{blockIdx.x} * tiles.per_block; first < tiles.count;
       first += std::uint64_t{gridDim.x} * tiles.per_block) {
    const std::uint64_t tile = first + own_tile;
    const std::uint64_t slab = tile / tiles.per_slab;
    const std::uint64_t column =
        ((tile - slab * tiles.per_slab) * tiles.width + threadIdx.x % tiles.width) * Size;
    const bool works = own_tile < tiles.per_block && tile < tiles.count && column < tiles.inner;
    const T* const top = x + (slab * how.length + team.member) * tiles.inner + column;
    const std::uint64_t count = works ? (how.length + tiles.height - 1 - team.member) >>
                                            (__ffs(static_cast<int>(tiles.height)) - 1)
                                      : 0;

    enclosures<T, Size> sums;
    const T* next = top;
    std::uint64_t left = count;
#pragma unroll 1
    for (; left >= batch; left -= batch) {
      group<T, Size> loaded[batch];
#pragma unroll
      for (unsigned i = 0; i < batch; ++i, next += stride) {
        loaded[i] = *reinterpret_cast<const group<T, Size>*>(next);
      }
#pragma unroll
      for (const group<T, Size>& each : loaded) sums.add(each);
    }
#pragma unroll 2
    for (; left != 0; --left, next += stride) {
      const auto loaded = *reinterpret_cast<const group<T, Size>*>(next);
      sums.add(loaded);
    }

    sums = team.join(sums);
    const std::uint64_t index = slab * tiles.inner + column;
    unsigned open = 0;
    if (works && team.member == 0) {
#pragma unroll
      for (unsigned k = 0; k < Size; ++k) {
        // The bounds cannot tell no terms from terms that are all −0.
        if (how.length == 0 || !settle(sums.each[k], how, index + k)) open |= 1U << k;
      }
    }
    if (!team.any(open != 0)) continue;
#pragma unroll 1
    for (unsigned k = 0; k < Size; ++k) {
      const bool writes = (open >> k & 1) != 0;
      if (team.any(writes)) sum_in_limbs<T>(team, {top + k, count, stride}, writes, how, index + k);
    }
  }
}

template <class T, unsigned Size>
cudaError_t sum_short_columns(const row_sums& work, const rounding& how, unsigned multiprocessors) {
  const std::uint64_t groups = work.inner / Size;
  const unsigned threads =
      work.shape.block == 0 ? max_column_threads : std::min(work.shape.block, max_column_threads);
  // Enough threads to fill the card, if each still gets a few terms.
  const std::uint64_t wanted =
      divide_up(std::uint64_t{multiprocessors} * column_fill, work.rows * groups);
  // A line of a tile is at least one 32-byte sector of memory.
  const std::uint64_t sector = std::min<std::uint64_t>(groups, 32 / sizeof(group<T, Size>));
  // With few columns, the lines of a tile must make up a long enough run of memory.
  const std::uint64_t run = divide_up(warp_size / 4, groups);
  const auto height = static_cast<unsigned>(std::bit_floor(std::max<std::uint64_t>(
      std::min({std::max(wanted, run), work.columns / 4, threads / sector}), 1)));
  const std::uint64_t per_slab = divide_up(groups, std::min(threads / height, 128U));
  const auto width =
      static_cast<unsigned>(per_slab == 1 ? groups : std::min(threads / height, 128U));
  const unsigned used = work.shape.block == 0 ? std::max(width * height, 256U) : threads;
  const column_tiles tiles{work.rows * per_slab,   per_slab, work.inner, width, height,
                           used / (width * height)};
  launch_shape shape = work.shape;
  if (shape.block == 0) shape.block = used;
  if (shape.grid == 0) shape.grid = grid_for(divide_up(tiles.count, tiles.per_block));
  return launch(exact_columns_by_teams<T, Size>, shape, work.stream,
                static_cast<const T*>(work.input), tiles, how);
}

}  // namespace sumscope::gpu
