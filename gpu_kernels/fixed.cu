// The `fixed` order on a GPU. One kernel sums tiles, and a second joins their sums 1,024 at a time
// until one is left for each row. Which thread takes a tile never reaches the result.
#include "gpu_kernels/arguments.hpp"
#include "gpu_kernels/load.cuh"
#include "number/fixed_order.hpp"
#include "number/kernel_types.hpp"
#include "number/pieces.hpp"

namespace sumscope::gpu {
namespace {

constexpr unsigned whole_warp = 0xffffffff;
constexpr unsigned default_block = 256;
constexpr unsigned joined_by_a_thread = 32;
constexpr unsigned joined_by_a_warp = joined_by_a_thread * warp_size;

template <class Accumulator>
__device__ Accumulator canonical(Accumulator sum) {
  return isnan(sum) ? from_bits<Accumulator>(format_of(dtype_of<Accumulator>).nan()) : sum;
}

// A matrix cut, row by row, into pieces of `Size` elements.
template <class T, std::size_t Size>
struct pieces_of_rows {
  const T* data;
  std::uint64_t columns;
  std::uint64_t per_row;
  std::uint64_t count;

  struct piece {
    const T* data;
    unsigned length;
  };

  pieces_of_rows(const T* x, std::uint64_t rows, std::uint64_t row_length)
      : data(x), columns(row_length), per_row(divide_up(columns, Size)), count(rows * per_row) {}

  /// Empty from `count` on.
  __device__ piece operator[](std::uint64_t index) const {
    if (index >= count) return {data, 0};
    const std::uint64_t row = index / per_row;
    const std::uint64_t first = (index - row * per_row) * Size;
    const std::uint64_t rest = columns - first;
    return {data + row * columns + first, static_cast<unsigned>(rest < Size ? rest : Size)};
  }
};

template <class T, class Accumulator>
using tiles_of = pieces_of_rows<T, fixed_tile_size(dtype_of<Accumulator>)>;

// The whole warps of the grid. Threads of a block's incomplete last warp get no work.
struct warp_place {
  std::uint64_t index;
  std::uint64_t count;
  bool whole;

  static __device__ warp_place here() {
    const unsigned per_block = blockDim.x / warp_size;
    const unsigned within = threadIdx.x / warp_size;
    return {std::uint64_t{blockIdx.x} * per_block + within, std::uint64_t{gridDim.x} * per_block,
            within < per_block};
  }
};

// Chains one packet of lanes down a tile; `first` is the first of those lanes.
template <class T, class Accumulator>
__device__ void chain_lanes(const T* tile, unsigned length, unsigned first,
                            Accumulator (&sums)[packet<T>::size]) {
  constexpr unsigned lanes = fixed_lanes(dtype_of<Accumulator>);
  // 128 bytes in flight for each thread. Twice as many would not fit the 64 registers that a block
  // of 1,024 allows.
  constexpr unsigned batch = 8;
  unsigned start = 0;
  if (is_aligned_for_packets(tile)) {
#pragma unroll 1
    for (; start + batch * lanes <= length; start += batch * lanes) {
      packet<T> rows[batch];
#pragma unroll
      for (unsigned r = 0; r < batch; ++r)
        rows[r] = packet<T>::load(tile + (start + first) + r * lanes);
#pragma unroll
      for (const packet<T>& row : rows) {
#pragma unroll
        for (unsigned k = 0; k < packet<T>::size; ++k) sums[k] += widen_on_device(row[k]);
      }
    }
  }
#pragma unroll 4
  for (start += first; start < length; start += lanes) {
#pragma unroll
    for (unsigned k = 0; k < packet<T>::size; ++k) {
      if (start + k < length) sums[k] += widen_on_device(tile[start + k]);
    }
  }
}

// A row of a tile is one packet for each thread of a team: a warp, or for input narrower than its
// accumulator a half or a quarter of one.
template <class T, class Accumulator>
constexpr unsigned team_size = fixed_lanes(dtype_of<Accumulator>) / packet<T>::size;

template <class T, class Accumulator>
__global__ void __launch_bounds__(max_block, least_resident)
    fixed_tiles(tiles_of<T, Accumulator> tiles, Accumulator* tile_sums) {
  constexpr unsigned team = team_size<T, Accumulator>;
  constexpr unsigned teams = warp_size / team;
  const warp_place warp = warp_place::here();
  if (!warp.whole) return;
  const unsigned member = threadIdx.x % team;

  for (std::uint64_t first = warp.index * teams; first < tiles.count; first += warp.count * teams) {
    const std::uint64_t index = first + threadIdx.x % warp_size / team;
    const auto tile = tiles[index];
    Accumulator sums[packet<T>::size];
#pragma unroll
    for (Accumulator& sum : sums) sum = -Accumulator{0};
    chain_lanes(tile.data, tile.length, member * packet<T>::size, sums);

    // The fold: the upper half of the lanes is in the upper half of the threads.
#pragma unroll
    for (unsigned half = team / 2; half != 0; half /= 2) {
#pragma unroll
      for (Accumulator& sum : sums) sum += __shfl_down_sync(whole_warp, sum, half, team);
    }
#pragma unroll
    for (unsigned half = packet<T>::size / 2; half != 0; half /= 2) {
#pragma unroll
      for (unsigned k = 0; k < half; ++k) sums[k] += sums[k + half];
    }
    if (member == 0 && index < tiles.count) tile_sums[index] = canonical(sums[0]);
  }
}

// For blocks smaller than a warp. A fold is the neighbour tree of the lanes in bit-reversed order.
template <class T, class Accumulator>
__global__ void fixed_tiles_by_thread(tiles_of<T, Accumulator> tiles, Accumulator* tile_sums) {
  constexpr unsigned lanes = fixed_lanes(dtype_of<Accumulator>);
  const auto add = [](Accumulator a, Accumulator b) { return a + b; };
  for (std::uint64_t index = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
       index < tiles.count; index += std::uint64_t{gridDim.x} * blockDim.x) {
    const auto tile = tiles[index];
    neighbour_tree<Accumulator> fold;
#pragma unroll 1
    for (unsigned turn = 0; turn < lanes; ++turn) {
      Accumulator sum = -Accumulator{0};
#pragma unroll 1
      for (unsigned i = __umulhi(__brev(turn), lanes); i < tile.length; i += lanes) {
        sum += widen_on_device(tile.data[i]);
      }
      fold.push(sum, add);
    }
    tile_sums[index] = canonical(fold.total(add));
  }
}

// Ten levels of the neighbour tree: five in each thread, and five across the warp.
template <class Accumulator>
__global__ void __launch_bounds__(warp_size)
    fixed_join(pieces_of_rows<Accumulator, joined_by_a_warp> runs, Accumulator* run_sums) {
  const warp_place warp = warp_place::here();
  const unsigned first = threadIdx.x % warp_size * joined_by_a_thread;
  for (std::uint64_t index = warp.index; index < runs.count; index += warp.count) {
    const auto run = runs[index];
    Accumulator sums[joined_by_a_thread];
#pragma unroll
    for (unsigned k = 0; k < joined_by_a_thread; ++k) {
      sums[k] = first + k < run.length ? run.data[first + k] : -Accumulator{0};
    }
#pragma unroll
    for (unsigned step = 1; step < joined_by_a_thread; step *= 2) {
#pragma unroll
      for (unsigned k = 0; k < joined_by_a_thread; k += 2 * step) sums[k] += sums[k + step];
    }
#pragma unroll
    for (unsigned step = 1; step < warp_size; step *= 2) {
      sums[0] += __shfl_down_sync(whole_warp, sums[0], step);
    }
    if (first == 0) run_sums[index] = canonical(sums[0]);
  }
}

template <class T, class Accumulator>
cudaError_t sum_rows(void* scratch, std::size_t& scratch_bytes, const row_sums& work) {
  const tiles_of<T, Accumulator> tiles(static_cast<const T*>(work.input), work.rows, work.columns);
  // Each level of sums but the last lies in scratch memory, after the one before it.
  std::uint64_t kept = 0;
  for (std::uint64_t n = tiles.per_row; n > 1; n = divide_up(n, joined_by_a_warp))
    kept += work.rows * n;
  if (const auto answer =
          answer_at_once(scratch, scratch_bytes, kept * sizeof(Accumulator), work)) {
    return *answer;
  }
  auto* const output = static_cast<Accumulator*>(work.output);
  if (work.columns == 0) return cudaMemsetAsync(output, 0, work.rows * sizeof *output, work.stream);

  // By default each team gets one tile, and the card's scheduler balances the blocks.
  launch_shape shape = work.shape;
  if (shape.block == 0) shape.block = default_block;
  const bool has_warps = shape.block >= warp_size;
  if (shape.grid == 0) {
    shape.grid = grid_for(
        divide_up(tiles.count, has_warps ? shape.block / team_size<T, Accumulator> : shape.block));
  }
  Accumulator* sums =
      tiles.per_row == 1 ? output : static_cast<Accumulator*>(aligned_scratch(scratch));
  cudaError_t status =
      launch(has_warps ? fixed_tiles<T, Accumulator> : fixed_tiles_by_thread<T, Accumulator>, shape,
             work.stream, tiles, sums);

  for (std::uint64_t n = tiles.per_row; n > 1 && status == cudaSuccess;) {
    const pieces_of_rows<Accumulator, joined_by_a_warp> runs(sums, work.rows, n);
    sums = runs.per_row == 1 ? output : sums + work.rows * n;
    // A warp to a block spreads the few runs over the multiprocessors.
    status =
        launch(fixed_join<Accumulator>, {grid_for(runs.count), warp_size}, work.stream, runs, sums);
    n = runs.per_row;
  }
  return status;
}

}  // namespace

int launch_fixed(void* scratch, std::size_t& scratch_bytes, const row_sums& work) {
  if (size_of(work.result) == 2 || !holds(work.result, work.storage)) return cudaErrorInvalidValue;
  return with_kernel_types(work.storage, work.result,
                           [&]<class T, class Accumulator>(T, Accumulator) {
                             return sum_rows<T, Accumulator>(scratch, scratch_bytes, work);
                           });
}

}  // namespace sumscope::gpu
