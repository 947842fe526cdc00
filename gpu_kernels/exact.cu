// The exact sum on a GPU. Threads fill their own bins; a block flushes the bins into limbs in
// shared memory; blocks that share a row add their limbs into scratch memory. Every step adds
// integers, so no order of arrival can show in the result.
#include "gpu_kernels/arguments.hpp"
#include "gpu_kernels/exact_bins.cuh"
#include "number/pieces.hpp"

namespace sumscope::gpu {
namespace {

// More rows than this fill a card with a block for each.
constexpr std::uint64_t most_shared_rows = 2048;

// A flush adds fewer than 2^5 digits to a limb, and takes at least 2^10 terms from each thread, so
// the limbs need no carries in any row that fits in a card's memory.
template <class T>
struct row_total {
  limb limbs[bin_layout<T>::limbs];
  std::uint32_t flags;
};

// What to do with a row's total.
struct rounding {
  void* output;
  dtype result;
  std::uint64_t columns;
  bool mean;
};

__device__ void add_to_limb(limb& to, limb digit) {
  if (digit != 0)
    atomicAdd(reinterpret_cast<unsigned long long*>(&to), static_cast<unsigned long long>(digit));
}

__device__ __noinline__ void write_result(limb* limbs, int count, std::uint32_t flags,
                                          int base_exponent, rounding how, std::uint64_t row) {
  const format f = format_of(how.result);
  std::uint64_t bits = 0;
  if ((flags & seen::not_finite) != 0 || (how.mean && how.columns == 0)) {
    bits = non_finite_sum(flags, f);
  } else {
    // Only the limbs in use, and one more for their carries.
    int first = 0;
    while (first + 1 < count && limbs[first] == 0) ++first;
    while (count - 2 > first && limbs[count - 1] == 0 && limbs[count - 2] == 0) --count;
    bits = round_limbs(limbs + first, count - first, base_exponent + first * digit_bits,
                       how.mean ? how.columns : 1, f, zero_sum(flags, how.columns, f));
  }
  if (f.width() == 64) static_cast<std::uint64_t*>(how.output)[row] = bits;
  if (f.width() == 32)
    static_cast<std::uint32_t*>(how.output)[row] = static_cast<std::uint32_t>(bits);
  if (f.width() == 16)
    static_cast<std::uint16_t*>(how.output)[row] = static_cast<std::uint16_t>(bits);
}

template <class T>
struct block_state {
  using layout = bin_layout<T>;

  typename layout::word cells[layout::bins][layout::owners];
  row_total<T> total;

  __device__ void clear_cells(unsigned owners) {
    if (threadIdx.x >= owners) return;
    for (auto& bin : cells) bin[threadIdx.x] = 0;
  }

  __device__ void clear_total() {
    for (unsigned i = threadIdx.x; i < layout::limbs; i += blockDim.x) total.limbs[i] = 0;
    if (threadIdx.x == 0) total.flags = 0;
  }

  /// Moves the bins into the total. Every thread of the block must call it.
  __device__ void flush(unsigned owners) {
    constexpr unsigned span = 64;
    __syncthreads();
#pragma unroll 1
    for (unsigned task = threadIdx.x; task < layout::bins * divide_up(owners, span);
         task += blockDim.x) {
      const unsigned bin = task % layout::bins;
      int128 sum = 0;
#pragma unroll 8
      for (unsigned i = 0; i < span; ++i) {
        // Each thread starts in another bank.
        const unsigned owner = task / layout::bins * span + (i + task) % span;
        if (owner < owners) sum += cells[bin][owner];
      }
      if (sum == 0) continue;
      const auto magnitude = static_cast<uint128>(sum < 0 ? -sum : sum);
#pragma unroll 1
      for (int shift = 0; shift < 128; shift += 64) {
        const digits d = to_digits({sum < 0, static_cast<std::uint64_t>(magnitude >> shift),
                                    static_cast<int>(bin * layout::step) + shift},
                                   0);
        add_to_limb(total.limbs[d.index], d.low);
        add_to_limb(total.limbs[d.index + 1], d.middle);
        add_to_limb(total.limbs[d.index + 2], d.high);
      }
    }
    __syncthreads();
    clear_cells(owners);
  }
};

// Packets that a thread loads before it adds any: 64 bytes in flight, or 128 for doubles, whose
// larger bins leave room for fewer threads.
template <class T>
constexpr unsigned batch = bin_layout<T>::cut ? 8 : 4;

// Adds every `parts`-th tile of a row, from `part` on, to the block's total.
template <class T>
__device__ void add_part_of_row(block_state<T>& state, unsigned owners, const T* row,
                                std::uint64_t columns, unsigned part, unsigned parts) {
  constexpr unsigned size = packet<T>::size;
  const bool is_owner = threadIdx.x < owners;
  thread_bins<T> mine(&state.cells[0][is_owner ? threadIdx.x : 0]);

  const std::uint64_t misaligned =
      (size - reinterpret_cast<std::uintptr_t>(row) / sizeof(T) % size) % size;
  const auto head = static_cast<unsigned>(columns < misaligned ? columns : misaligned);
  const std::uint64_t packets = (columns - head) / size;
  // The ragged ends fit in the half of a bin that `terms_between_flushes` leaves.
  if (part == 0 && is_owner) {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < columns - packets * size; i += owners) {
      mine.add(row[i < head ? i : i + packets * size]);
    }
  }

  const unsigned tile = owners * batch<T>;
  const std::uint64_t whole_tiles = packets / tile;
  const T* const body = row + head;
  if (part == parts - 1 && is_owner) {
#pragma unroll 1
    for (std::uint64_t i = whole_tiles * tile + threadIdx.x; i < packets; i += owners) {
      mine.template add<1>(body + i * size, 0);
    }
  }

  constexpr unsigned tiles_between_flushes =
      bin_layout<T>::terms_between_flushes / (batch<T> * size);
  std::uint64_t remaining = (whole_tiles + (parts - 1 - part)) / parts;
  std::uint64_t next = (std::uint64_t{part} * tile + threadIdx.x) * size;
  do {
    const auto tiles = static_cast<unsigned>(
        remaining < tiles_between_flushes ? remaining : tiles_between_flushes);
    remaining -= tiles;
    if (is_owner) {
#pragma unroll 1
      for (unsigned i = 0; i < tiles; ++i, next += std::uint64_t{parts} * tile * size) {
        mine.template add<batch<T>>(body + next, owners * size);
      }
      if (mine.flags() != 0) atomicOr(&state.total.flags, mine.flags());
    }
    state.flush(owners);
  } while (remaining != 0);
}

// With one part to a row, a block writes its results itself, and `totals` is not used.
template <class T>
__global__ void __launch_bounds__(max_block, least_resident)
    exact_rows(const T* x, std::uint64_t rows, unsigned parts, row_total<T>* totals, rounding how) {
  using layout = bin_layout<T>;
  __shared__ block_state<T> state;
  const unsigned owners = min(blockDim.x, layout::owners);
  state.clear_cells(owners);
  // With several parts the grid has a block for each; with one, blocks stride over the rows.
  const unsigned part = blockIdx.x % parts;
  for (std::uint64_t row = blockIdx.x / parts; row < rows; row += gridDim.x) {
    state.clear_total();
    __syncthreads();
    add_part_of_row(state, owners, x + row * how.columns, how.columns, part, parts);
    if (parts != 1) {
      for (unsigned i = threadIdx.x; i < layout::limbs; i += blockDim.x) {
        add_to_limb(totals[row].limbs[i], state.total.limbs[i]);
      }
      if (threadIdx.x == 0) atomicOr(&totals[row].flags, state.total.flags);
    } else if (threadIdx.x == 0) {
      write_result(state.total.limbs, layout::limbs, state.total.flags, layout::base_exponent, how,
                   row);
    }
    __syncthreads();
  }
}

// One warp for each row. The carries are a serial chain, so they run in shared memory.
template <class T>
__global__ void __launch_bounds__(warp_size) exact_round(const row_total<T>* totals, rounding how) {
  constexpr int count = bin_layout<T>::limbs;
  __shared__ limb limbs[count];
  const row_total<T>& total = totals[blockIdx.x];
  for (unsigned i = threadIdx.x; i < count; i += warp_size) limbs[i] = total.limbs[i];
  __syncthreads();
  if (threadIdx.x == 0)
    write_result(limbs, count, total.flags, bin_layout<T>::base_exponent, how, blockIdx.x);
}

// Whole waves of blocks, and several of them, so that a slow multiprocessor holds nothing up.
template <class T>
cudaError_t choose_grid(launch_shape& shape) {
  constexpr int waves = 4;
  int device = 0;
  int multiprocessors = 0;
  int resident = 0;
  cudaError_t status = cudaGetDevice(&device);
  if (status == cudaSuccess) {
    status = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
  }
  if (status == cudaSuccess) {
    status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, exact_rows<T>,
                                                           static_cast<int>(shape.block), 0);
  }
  shape.grid = static_cast<unsigned>(std::max(multiprocessors * resident * waves, 1));
  return status;
}

template <class T>
cudaError_t sum_rows(void* scratch, std::size_t& scratch_bytes, const row_sums& work, bool mean) {
  using layout = bin_layout<T>;
  // Never less for more rows, so that scratch sized for the largest batch serves every other.
  const std::size_t needed = std::min(work.rows, most_shared_rows) * sizeof(row_total<T>);
  if (const auto answer = answer_at_once(scratch, scratch_bytes, needed, work)) return *answer;

  launch_shape shape = work.shape;
  if (shape.block == 0) shape.block = layout::owners;
  cudaError_t status = shape.grid == 0 ? choose_grid<T>(shape) : cudaSuccess;
  if (status != cudaSuccess) return status;

  // A part should have a few tiles to pay for its flush.
  const std::uint64_t least_part =
      4 * std::min(shape.block, layout::owners) * batch<T> * packet<T>::size;
  const auto parts = static_cast<unsigned>(std::max<std::uint64_t>(
      work.rows > most_shared_rows ? 1
                                   : std::min(shape.grid / work.rows, work.columns / least_part),
      1));
  if (work.shape.grid == 0) shape.grid = grid_for(work.rows * parts);

  auto* const totals = static_cast<row_total<T>*>(aligned_scratch(scratch));
  const rounding how{work.output, work.result, work.columns, mean};
  if (parts != 1) status = cudaMemsetAsync(totals, 0, needed, work.stream);
  if (status != cudaSuccess) return status;
  status = launch(exact_rows<T>, shape, work.stream, static_cast<const T*>(work.input), work.rows,
                  parts, totals, how);
  if (parts == 1 || status != cudaSuccess) return status;
  return launch(exact_round<T>, {grid_for(work.rows), warp_size}, work.stream, totals, how);
}

}  // namespace

int launch_exact(void* scratch, std::size_t& scratch_bytes, const row_sums& work, bool mean) {
  return with_type(work.storage,
                   [&]<class T>(T) { return sum_rows<T>(scratch, scratch_bytes, work, mean); });
}

}  // namespace sumscope::gpu
