// The `fixed` order for terms that lie `inner` apart: the middle axis of [outer][length][inner].
#pragma once

#include "gpu_kernels/fixed/tile.cuh"

namespace sumscope::gpu {

/// The terms of `Width` adjacent columns in one row: a packet, or one element.
template <class T, unsigned Width>
struct adjacent_terms : packet<T> {
  static __device__ adjacent_terms load(const T* x) { return {packet<T>::load(x)}; }
  static __device__ adjacent_terms minus_zeros() { return {packet<T>::minus_zeros()}; }
};

template <class T>
struct adjacent_terms<T, 1> {
  T term;

  static __device__ adjacent_terms load(const T* x) {
    return {from_bits<T>(__ldg(reinterpret_cast<const bits_type<T>*>(x)))};
  }
  static __device__ adjacent_terms minus_zeros() { return {packet<T>::minus_zeros()[0]}; }
  __device__ T operator[](std::size_t /*i*/) const { return term; }
};

/// A strip is one tile of `Width` adjacent columns. A block takes `strips_in_block` that follow
/// each other, with a team of threads for each.
template <class T>
struct column_strips {
  const T* data;
  std::uint64_t length;
  std::uint64_t inner;
  std::uint64_t stride;  ///< from one term of a thread to its next
  std::uint64_t tiles;   ///< of a column
  std::uint64_t strips;  ///< in all
  unsigned strips_in_block;
  unsigned team_bits;  ///< a team is 2^team_bits threads
};

/// A thread's places are lanes of its strip. A team must span all the lanes, or all the terms.
/// Writes [outer][inner][tiles].
template <class T, class Accumulator, unsigned Width, class Share, unsigned MaxBlock>
__global__ void __launch_bounds__(MaxBlock, min_resident)
    fixed_columns(column_strips<T> x, Accumulator* tile_sums) {
  wait_for_previous_kernel();
  using terms = adjacent_terms<T, Width>;
  struct alignas(Width == 1 ? sizeof(Accumulator) : 16) accumulators {
    Accumulator of[Width];
  };
  constexpr unsigned tile_size = fixed_tile_size(dtype_of<Accumulator>);
  __shared__ accumulators shared[MaxBlock];
  const unsigned team = 1U << x.team_bits;
  // Neighbouring threads take neighbouring strips, so that their loads are adjacent.
  const unsigned member = threadIdx.x / x.strips_in_block;
  const unsigned my_strip = threadIdx.x - member * x.strips_in_block;
  const std::uint64_t across = x.inner / Width;

  for (std::uint64_t block = blockIdx.x; block * x.strips_in_block < x.strips; block += gridDim.x) {
    const std::uint64_t strip = block * x.strips_in_block + my_strip;
    const std::uint64_t band = strip / across;
    const std::uint64_t column = (strip - band * across) * Width;
    const std::uint64_t outer = x.tiles == 1 ? band : band / x.tiles;
    const std::uint64_t tile = band - outer * x.tiles;
    const std::uint64_t first = tile * tile_size;
    const bool works = strip < x.strips && member < team;
    const unsigned length = works ? terms_in_tile<Accumulator>(x.length, first) : 0;

    Accumulator sums[Share::across * Width];
#pragma unroll
    for (Accumulator& sum : sums) sum = -Accumulator{0};
    const T* from = x.data + (outer * x.length + first + member) * x.inner + column;
    int rest = static_cast<int>(length + team - 1 - member) >> x.team_bits;
#pragma unroll 1
    do {
      terms loaded[Share::loads];
#pragma unroll
      for (unsigned i = 0; i < Share::loads; ++i) {
        loaded[i] = static_cast<int>(i) < rest ? terms::load(from) : terms::minus_zeros();
        from += x.stride;
        // Otherwise nvcc multiplies each address out afresh, which doubles the instructions.
        asm("" : "+l"(from));
      }
      rest -= static_cast<int>(Share::loads);
#pragma unroll
      for (unsigned i = 0; i < Share::loads; ++i) {
#pragma unroll
        for (unsigned k = 0; k < Width; ++k)
          sums[i % Share::across * Width + k] += widen_on_device(loaded[i][k]);
      }
    } while (Share::repeats && rest > 0);
    fold_in_thread<Width>(sums);

    accumulators mine;
#pragma unroll
    for (unsigned k = 0; k < Width; ++k) mine.of[k] = sums[k];
    // A place is written once, by the member that leaves the fold.
    for (unsigned half = team / 2; half != 0; half /= 2) {
      if (member >= half && member < 2 * half) shared[threadIdx.x] = mine;
      __syncthreads();
      if (member < half) {
        const accumulators upper = shared[threadIdx.x + half * x.strips_in_block];
#pragma unroll
        for (unsigned k = 0; k < Width; ++k) mine.of[k] += upper.of[k];
      }
    }
    if (member == 0 && works) {
      Accumulator* const to = tile_sums + (outer * x.inner + column) * x.tiles + tile;
#pragma unroll
      for (unsigned k = 0; k < Width; ++k) to[k * x.tiles] = canonical(mine.of[k]);
    }
    if ((block + gridDim.x) * x.strips_in_block < x.strips) __syncthreads();
  }
}

/// For blocks too small for a team: a thread takes a tile of one column. A fold is the neighbour
/// tree of the lanes in bit-reversed order.
template <class T, class Accumulator>
__global__ void fixed_by_thread(column_strips<T> x, Accumulator* tile_sums) {
  wait_for_previous_kernel();
  constexpr unsigned lanes = fixed_lanes(dtype_of<Accumulator>);
  constexpr unsigned tile_size = fixed_tile_size(dtype_of<Accumulator>);
  const auto add = [](Accumulator a, Accumulator b) { return a + b; };
  for (std::uint64_t index = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < x.strips;
       index += std::uint64_t{gridDim.x} * blockDim.x) {
    const std::uint64_t sum_index = index / x.tiles;
    const std::uint64_t outer = sum_index / x.inner;
    const T* const column = x.data + outer * x.length * x.inner + (sum_index - outer * x.inner);
    const std::uint64_t first = (index - sum_index * x.tiles) * tile_size;
    const std::uint64_t end = first + terms_in_tile<Accumulator>(x.length, first);
    neighbour_tree<Accumulator> fold;
#pragma unroll 1
    for (unsigned turn = 0; turn < lanes; ++turn) {
      Accumulator sum = -Accumulator{0};
#pragma unroll 1
      for (std::uint64_t i = first + __umulhi(__brev(turn), lanes); i < end; i += lanes) {
        sum += widen_on_device(column[i * x.inner]);
      }
      fold.push(sum, add);
    }
    tile_sums[index] = canonical(fold.total(add));
  }
}

}  // namespace sumscope::gpu
