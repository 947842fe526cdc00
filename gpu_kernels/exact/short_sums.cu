// Exact sums that a team of threads in one block can finish alone. The team first encloses its sum
// between two bounds, which nearly always settles the result. If not, it reads the terms again into
// integer limbs.
#include <bit>

#include "gpu_kernels/exact/kernels.hpp"
#include "gpu_kernels/exact/settle.cuh"
#include "gpu_kernels/load.cuh"
#include "number/pieces.hpp"

namespace sumscope::gpu {
namespace {

constexpr unsigned whole_warp = 0xffffffff;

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

// The value in the thread whose lane differs from this one's by `bit`.
template <class Sum>
__device__ Sum exchange(Sum sum, unsigned bit) {
  unsigned words[sizeof sum / sizeof(unsigned)];
  memcpy(words, &sum, sizeof sum);
#pragma unroll
  for (unsigned& word : words) word = __shfl_xor_sync(whole_warp, word, bit);
  memcpy(&sum, words, sizeof sum);
  return sum;
}

// The slow way, with the limbs in local memory. `team.any` must be the same for all who call it.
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

// A power of two of neighbouring threads: part of a warp, or the whole block.
template <bool WholeBlock>
struct row_team {
  unsigned size;

  __device__ bool any(bool mine) const {
    return (WholeBlock ? __syncthreads_or(mine) : __any_sync(whole_warp, mine)) != 0;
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

constexpr unsigned row_batch = 4;
constexpr unsigned row_share = 4;
constexpr unsigned row_block = 256;
constexpr unsigned row_resident = 4;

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

constexpr unsigned max_column_threads = 512;
constexpr unsigned column_batch = 4;
constexpr unsigned column_fill = 1024;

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
      if (member < half) sum.merge(mine[half * width]);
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
__global__ void __launch_bounds__(max_block, least_resident)
    exact_columns_by_teams(const T* __restrict__ x, column_tiles tiles, rounding how) {
  constexpr unsigned batch = Size == 1 ? 16 : column_batch * 16 / sizeof(group<T, Size>);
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
    const std::uint64_t count =
        works ? (how.length + tiles.height - 1 - team.member) >> (__ffs(tiles.height) - 1) : 0;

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
      for (unsigned k = 0; k < Size; ++k)
        open |= how.length != 0 && settle(sums.each[k], how, index + k) ? 0 : 1U << k;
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
cudaError_t sum_columns(const row_sums& work, const rounding& how, unsigned multiprocessors) {
  const std::uint64_t groups = work.inner / Size;
  const unsigned threads =
      work.shape.block == 0 ? max_column_threads : std::min(work.shape.block, max_column_threads);
  // Enough threads to fill the card, if each still gets a few terms.
  const std::uint64_t wanted =
      divide_up(std::uint64_t{multiprocessors} * column_fill, work.rows * groups);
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

}  // namespace

cudaError_t exact_short_rows(const row_sums& work, bool mean, unsigned multiprocessors) {
  return with_type(work.storage, [&]<class T>(T) {
    const std::uint64_t packets = divide_up(work.columns, packet<T>::size);
    const std::uint64_t useful = std::bit_ceil(divide_up(packets, row_share));
    // A warp is enough where the rows fill the card several times over.
    const std::uint64_t wanted = std::bit_floor(
        std::max<std::uint64_t>(std::uint64_t{multiprocessors} * 8192 / work.rows, warp_size));
    const auto team = static_cast<unsigned>(std::min(
        {useful, wanted, std::uint64_t{work.rows < 2 * multiprocessors ? max_block : 256}}));
    const bool whole_block = team > warp_size;
    const unsigned block = whole_block ? team : row_block;
    return launch(whole_block ? exact_rows_by_teams<T, true> : exact_rows_by_teams<T, false>,
                  {grid_for(divide_up(work.rows, block / team)), block}, work.stream,
                  static_cast<const T*>(work.input), work.rows,
                  static_cast<unsigned>(std::countr_zero(team)),
                  rounding{work.output, work.result, work.columns, mean});
  });
}

cudaError_t exact_short_columns(const row_sums& work, bool mean, unsigned multiprocessors) {
  const rounding how{work.output, work.result, work.columns, mean};
  return with_type(work.storage, [&]<class T>(T) {
    constexpr unsigned size = sizeof(T) == 8 ? 2 : 4;
    const bool aligned = work.inner % size == 0 &&
                         reinterpret_cast<std::uintptr_t>(work.input) % (size * sizeof(T)) == 0;
    return aligned ? sum_columns<T, size>(work, how, multiprocessors)
                   : sum_columns<T, 1>(work, how, multiprocessors);
  });
}

}  // namespace sumscope::gpu
