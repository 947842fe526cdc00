// Exact sums that several blocks share. Threads fill their own bins, and a block flushes the bins
// into limbs in scratch memory. Every step adds integers, so no order of arrival can show in the
// result.
#include "gpu_kernels/chain.cuh"
#include "gpu_kernels/exact/bins.cuh"
#include "gpu_kernels/exact/kernels.hpp"
#include "gpu_kernels/exact/result.cuh"
#include "number/pieces.hpp"

namespace sumscope::gpu {
namespace {

constexpr std::uint64_t max_parts = 1 << 16;

// A flush adds at most 12 digits to a limb, and a thread takes at least 2^10 terms before each but
// its last, so the limbs need no carries in any sum that fits in a card's memory.
template <class T>
struct total {
  limb limbs[bin_layout<T>::limbs];
  std::uint32_t flags;
};

constexpr unsigned max_width = 64;

// For f64, five of these fit on an H100's multiprocessor, with 1,792 bytes to spare.
template <class T>
struct block_state {
  typename bin_layout<T>::word cells[bin_layout<T>::bins][bin_layout<T>::owners];
  std::uint32_t flags[max_width];

  __device__ void clear() {
    if (threadIdx.x < max_width) flags[threadIdx.x] = 0;
    if (threadIdx.x < bin_layout<T>::owners) {
      for (auto& bin : cells) bin[threadIdx.x] = 0;
    }
    __syncthreads();
  }
};

__device__ void add_to_limb(limb& to, limb digit) {
  if (digit != 0)
    atomicAdd(reinterpret_cast<unsigned long long*>(&to), static_cast<unsigned long long>(digit));
}

// The threads of a block that have bins: `height` lines of `width`, where a line has one thread for
// each sum.
struct owner_grid {
  unsigned width;
  unsigned height;
};

// Adds the bins to the totals of the first `sums` in a line. Every thread of the block must call
// it.
template <class T>
__device__ void flush(block_state<T>& state, owner_grid owners, total<T>* totals, unsigned sums) {
  using layout = bin_layout<T>;
  // Nothing before this touches the totals, so a block starts while they are being cleared.
  wait_for_previous_kernel();
  __syncthreads();
  if (threadIdx.x < sums) atomicOr(&totals[threadIdx.x].flags, state.flags[threadIdx.x]);
  // Neighbours in a warp share a bin if there are threads to spare.
  unsigned team = 1;
  while (blockDim.x % warp_size == 0 && team < warp_size &&
         2 * team * sums * layout::bins <= blockDim.x) {
    team *= 2;
  }
  const unsigned member = threadIdx.x & (team - 1);
#pragma unroll 1
  for (unsigned first = 0; first < sums * layout::bins; first += blockDim.x / team) {
    const unsigned task = first + threadIdx.x / team;
    const unsigned bin = task / sums;
    const unsigned sum = task % sums;
    limb low = 0;
    limb high = 0;
    if (bin < layout::bins) {
      // Each bin starts in other banks.
      const unsigned turn = bin * team % owners.height;
#pragma unroll 8
      for (unsigned i = member + turn; i < owners.height + turn; i += team) {
        const unsigned line = i < owners.height ? i : i - owners.height;
        const limb cell = state.cells[bin][line * owners.width + sum];
        low += cell & static_cast<limb>(digit_mask);
        high += cell >> digit_bits;
      }
    }
    for (auto half = static_cast<int>(team / 2); half != 0; half /= 2) {
      low += __shfl_xor_sync(0xffffffff, low, half);
      high += __shfl_xor_sync(0xffffffff, high, half);
    }
    if (member != 0 || (low | high) == 0) continue;
    // Below 2^71 before the shift, so the last of three digits has room for the sign.
    const unsigned position = bin * layout::step;
    const int128 value =
        (int128{high} * (int128{1} << digit_bits) + low) * (limb{1} << position % digit_bits);
    limb* const limbs = totals[sum].limbs + position / digit_bits;
    add_to_limb(limbs[0], static_cast<limb>(value & digit_mask));
    add_to_limb(limbs[1], static_cast<limb>(value >> digit_bits & digit_mask));
    add_to_limb(limbs[2], static_cast<limb>(value >> 2 * digit_bits));
  }
  __syncthreads();
}

// Packets that a thread loads before it adds any: 64 bytes in flight, or 128 for doubles, whose
// larger bins leave room for fewer threads.
template <class T>
constexpr unsigned batch = bin_layout<T>::cut ? 8 : 4;

// Calls `add_batch` as many times as the block has `batches`, flushing before a bin can overflow.
// A thread may have added a few terms before, in the half of a bin that is kept free.
template <class T, class AddBatch>
__device__ void fill_and_flush(block_state<T>& state, thread_bins<T>& mine, bool works,
                               owner_grid owners, total<T>* totals, unsigned sums,
                               std::uint64_t batches, unsigned batch_terms, AddBatch add_batch) {
  const unsigned between_flushes = bin_layout<T>::terms_between_flushes / batch_terms;
  for (;;) {
    const auto now = static_cast<unsigned>(batches < between_flushes ? batches : between_flushes);
    batches -= now;
    if (works) {
#pragma unroll 1
      for (unsigned i = 0; i < now; ++i) add_batch();
      std::uint32_t& flags = state.flags[threadIdx.x % owners.width];
      if (mine.flags() != 0) atomicOr(&flags, mine.flags());
    }
    flush<T>(state, owners, totals, sums);
    if (batches == 0) return;
    state.clear();
  }
}

// A unit of work is every `parts`-th tile of a row.
template <class T>
__global__ void __launch_bounds__(max_block, min_resident)
    exact_rows_in_bins(const T* x, std::uint64_t rows, std::uint64_t length, unsigned parts,
                       total<T>* totals) {
  constexpr unsigned size = packet<T>::size;
  __shared__ block_state<T> state;
  const unsigned owners = min(blockDim.x, bin_layout<T>::owners);
  const bool works = threadIdx.x < owners;
  for (std::uint64_t unit = blockIdx.x; unit < rows * parts; unit += gridDim.x) {
    const auto row = static_cast<unsigned>(unit) / parts;
    const auto part = static_cast<unsigned>(unit) % parts;
    const T* const start = x + row * length;
    state.clear();
    thread_bins<T> mine(&state.cells[0][works ? threadIdx.x : 0]);

    const std::uint64_t misaligned =
        -reinterpret_cast<std::uintptr_t>(start) % sizeof(packet<T>) / sizeof(T);
    const auto head = static_cast<unsigned>(length < misaligned ? length : misaligned);
    const std::uint64_t packets = (length - head) / size;
    const unsigned tile = owners * batch<T>;
    const std::uint64_t whole_tiles = packets / tile;
    if (part == parts - 1 && works) {
#pragma unroll 1
      for (unsigned i = threadIdx.x; i < length - packets * size; i += owners) {
        mine.add(start[i < head ? i : i + packets * size]);
      }
#pragma unroll 1
      for (std::uint64_t i = whole_tiles * tile + threadIdx.x; i < packets; i += owners) {
        mine.template add_packets<1>(start + head + i * size, 0);
      }
    }
    const T* next = start + head + (std::uint64_t{part} * tile + threadIdx.x) * size;
    fill_and_flush<T>(state, mine, works, {1, owners}, totals + row, 1,
                      (whole_tiles + (parts - 1 - part)) / parts, batch<T> * size, [&] {
                        mine.template add_packets<batch<T>>(next, owners * size);
                        next += std::uint64_t{parts} * tile * size;
                      });
  }
}

// Sixteen loads in flight.
template <class T>
constexpr unsigned column_batch = 16 / packet<T>::size;

// A unit of work is every `parts`-th tile of `owners.width` neighbouring columns.
template <class T>
__global__ void __launch_bounds__(max_block, min_resident)
    exact_columns_in_bins(const T* x, unsigned slabs, std::uint64_t length, unsigned inner,
                          owner_grid owners, unsigned parts, total<T>* totals) {
  constexpr unsigned terms = column_batch<T> * packet<T>::size;
  __shared__ block_state<T> state;
  const unsigned strips = (inner + owners.width - 1) / owners.width;
  const unsigned line = threadIdx.x / owners.width;
  const unsigned stride = inner * owners.height;
  for (std::uint64_t unit = blockIdx.x; unit < std::uint64_t{slabs} * strips * parts;
       unit += gridDim.x) {
    // Blocks that run together read neighbouring memory.
    const unsigned first = static_cast<unsigned>(unit) % strips * owners.width;
    const unsigned part = static_cast<unsigned>(unit) / strips % parts;
    const unsigned slab = static_cast<unsigned>(unit) / strips / parts;
    const unsigned column = first + threadIdx.x % owners.width;
    const bool works = line < owners.height && column < inner;
    const T* const top = x + slab * length * inner + column;
    state.clear();
    thread_bins<T> mine(&state.cells[0][works ? threadIdx.x : 0]);

    const unsigned tile = owners.height * terms;
    const std::uint64_t whole_tiles = length / tile;
    if (part == parts - 1 && works) {
#pragma unroll 4
      for (std::uint64_t i = whole_tiles * tile + line; i < length; i += owners.height) {
        mine.add(top[i * inner]);
      }
    }
    const T* next = top + (std::uint64_t{part} * tile + line) * inner;
    fill_and_flush<T>(state, mine, works, owners, totals + slab * inner + first,
                      min(owners.width, inner - first), (whole_tiles + (parts - 1 - part)) / parts,
                      terms, [&] {
                        mine.template add_terms<column_batch<T>>(next, stride);
                        next += std::uint64_t{stride} * terms * parts;
                      });
  }
}

__global__ void exact_clear(limb* words, unsigned count) {
  wait_for_previous_kernel();
  if (thread_in_chain() < count) words[thread_in_chain()] = 0;
}

// One warp for each sum. The carries are a serial chain, so they run in shared memory.
template <class T>
__global__ void __launch_bounds__(warp_size) exact_round(const total<T>* totals, rounding how) {
  constexpr int count = bin_layout<T>::limbs;
  __shared__ limb limbs[count];
  wait_for_previous_kernel();
  const total<T>& sum = totals[blockIdx.x];
  const std::uint32_t flags = sum.flags;
  for (unsigned i = threadIdx.x; i < count; i += warp_size) limbs[i] = sum.limbs[i];
  __syncthreads();
  if (threadIdx.x == 0)
    write_result(limbs, count, flags, bin_layout<T>::base_exponent, how, blockIdx.x);
}

template <class T>
cudaError_t sum_in_bins(const row_sums& work, bool mean, unsigned multiprocessors,
                        total<T>* totals) {
  launch_shape shape = work.shape;
  if (shape.block == 0) shape.block = bin_layout<T>::owners;
  const unsigned threads = std::min(shape.block, bin_layout<T>::owners);
  const auto inner = static_cast<unsigned>(work.inner);
  const unsigned width =
      std::min(inner <= max_width ? inner : warp_size * (sizeof(T) == 2 ? 2 : 1), threads);
  const owner_grid owners{width, threads / width};

  int resident = 0;
  const auto block = static_cast<int>(shape.block);
  const cudaError_t status = inner == 1 ? cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                                              &resident, exact_rows_in_bins<T>, block, 0)
                                        : cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                                              &resident, exact_columns_in_bins<T>, block, 0);
  if (status != cudaSuccess) return status;
  // One wave of blocks, since each pays for a flush.
  const std::uint64_t blocks = shape.grid != 0 ? shape.grid : multiprocessors * resident;
  const std::uint64_t strips = work.rows * divide_up(inner, width);
  const std::uint64_t tile =
      owners.height * (inner == 1 ? batch<T> : column_batch<T>)*packet<T>::size;
  const auto parts = static_cast<unsigned>(
      std::clamp<std::uint64_t>(std::min(blocks / strips, work.columns / tile), 1, max_parts));
  if (shape.grid == 0) shape.grid = grid_for(strips * parts);

  const auto* const x = static_cast<const T*>(work.input);
  const std::uint64_t sums = work.rows * inner;
  const auto words = static_cast<unsigned>(sums * sizeof *totals / sizeof(limb));
  kernel_chain chain(work.stream, exact_clear);
  chain.launch(exact_clear, {grid_for(divide_up(words, max_block)), max_block}, totals->limbs,
               words);
  if (inner == 1) {
    chain.launch(exact_rows_in_bins<T>, shape, x, work.rows, work.columns, parts, totals);
  } else {
    chain.launch(exact_columns_in_bins<T>, shape, x, static_cast<unsigned>(work.rows), work.columns,
                 inner, owners, parts, totals);
  }
  chain.launch(exact_round<T>, {grid_for(sums), warp_size}, totals,
               rounding{work.output, work.result, work.columns, mean});
  return chain.status();
}

}  // namespace

std::size_t exact_total_bytes(dtype storage) {
  return with_type(storage, []<class T>(T) { return sizeof(total<T>); });
}

cudaError_t exact_long_sums(const row_sums& work, bool mean, unsigned multiprocessors,
                            void* totals) {
  return with_type(work.storage, [&]<class T>(T) {
    return sum_in_bins<T>(work, mean, multiprocessors, static_cast<total<T>*>(totals));
  });
}

}  // namespace sumscope::gpu
