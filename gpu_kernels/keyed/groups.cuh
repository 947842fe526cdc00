// A counting sort of the row numbers by key. Integer atomics hand out the places, so the order of
// the groups, and of the rows in each, is that of arrival. An exact sum cannot show it.
#pragma once

#include "gpu_kernels/keyed/windows.cuh"

namespace sumscope::gpu {

/// A key's rows are order[start] to order[start + count − 1].
struct group {
  std::uint32_t key;
  std::uint32_t start;
  std::uint32_t count;
};

/// Who sums a group depends on its size.
enum team_kind : std::uint8_t { by_thread, by_warp, by_block, team_kinds };

inline constexpr unsigned max_rows_for_thread = 16;
inline constexpr unsigned max_rows_for_warp = 512;

struct group_counts {
  std::uint32_t of_kind[team_kinds];
  std::uint32_t rows;
};

struct group_table {
  group_counts* counts;  ///< starts at zero
  std::uint32_t* keys;   ///< for each key: zero, then its count, then its start
  std::uint32_t* ranks;  ///< for each row, its place in its group
  std::uint32_t* order;
  group* groups[team_kinds];
};

inline constexpr unsigned group_block = 256;

__device__ inline void fill_with_zeros(std::uint32_t* words, std::uint64_t count) {
  const std::uint64_t to_boundary = -reinterpret_cast<std::uintptr_t>(words) / 4 % 4;
  const std::uint64_t head = min(count, to_boundary);
  const std::uint64_t packets = (count - head) / 4;
  for (std::uint64_t i = thread_in_chain(); i < packets; i += threads_in_chain()) {
    reinterpret_cast<uint4*>(words + head)[i] = {};
  }
  const unsigned i = thread_in_chain();
  if (i < count - 4 * packets) words[i < head ? i : i + 4 * packets] = 0;
}

static __global__ void __launch_bounds__(group_block)
    clear_scratch(std::uint32_t* words, std::uint64_t count) {
  wait_for_previous_kernel();
  fill_with_zeros(words, count);
}

/// Also clears the first `output_words` of the output, for the keys that no row has.
static __global__ void __launch_bounds__(group_block)
    rank_rows(keyed_sums work, window_table windows, group_table table,
              std::uint64_t output_words) {
  wait_for_previous_kernel();
  if (windows.holds_data()) return;
  const unsigned lane = threadIdx.x % warp_size;
  for (unsigned row = thread_in_chain(); row - lane < work.rows; row += threads_in_chain()) {
    const std::uint32_t key = row < work.rows ? key_of(work, row) : no_key;
    // One atomic serves all the threads of a warp that have the same key.
#if __CUDA_ARCH__ >= 700
    const unsigned peers = __match_any_sync(~0U, key);
#else
    const unsigned peers = 1U << lane;
#endif
    const auto before = static_cast<unsigned>(__popc(peers & ((1U << lane) - 1)));
    std::uint32_t first = 0;
    if (before == 0 && key != no_key) first = atomicAdd(&table.keys[key], __popc(peers));
    first = __shfl_sync(~0U, first, __ffs(static_cast<int>(peers)) - 1);
    if (key != no_key) table.ranks[row] = first + before;
  }
  fill_with_zeros(static_cast<std::uint32_t*>(work.output), output_words);
}

static __global__ void __launch_bounds__(max_block)
    list_groups(std::uint32_t segments, window_table windows, group_table table) {
  wait_for_previous_kernel();
  if (windows.holds_data()) return;
  // What the block needs, and then where its share begins.
  __shared__ group_counts needs;
  __shared__ group_counts share;
  if (threadIdx.x == 0) needs = {};
  __syncthreads();
  for (unsigned key = thread_in_chain(); key - threadIdx.x < segments; key += threads_in_chain()) {
    const std::uint32_t count = key < segments ? table.keys[key] : 0;
    const team_kind kind = count <= max_rows_for_thread ? by_thread
                           : count <= max_rows_for_warp ? by_warp
                                                        : by_block;
    std::uint32_t start = atomicAdd(&needs.rows, count);
    const std::uint32_t place = count != 0 ? atomicAdd(&needs.of_kind[kind], 1) : 0;
    __syncthreads();
    if (threadIdx.x <= team_kinds) {
      const auto mine = [](group_counts& counts) {
        return threadIdx.x < team_kinds ? &counts.of_kind[threadIdx.x] : &counts.rows;
      };
      *mine(share) = atomicAdd(mine(*table.counts), *mine(needs));
      *mine(needs) = 0;
    }
    __syncthreads();
    if (count == 0) continue;
    start += share.rows;
    table.keys[key] = start;
    group* const list = kind == by_thread ? table.groups[by_thread]
                        : kind == by_warp ? table.groups[by_warp]
                                          : table.groups[by_block];
    list[share.of_kind[kind] + place] = {key, start, count};
  }
}

static __global__ void __launch_bounds__(group_block)
    place_rows(keyed_sums work, window_table windows, group_table table) {
  wait_for_previous_kernel();
  if (windows.holds_data()) return;
  for (unsigned row = thread_in_chain(); row < work.rows; row += threads_in_chain()) {
    const std::uint32_t key = key_of(work, row);
    if (key != no_key) table.order[table.keys[key] + table.ranks[row]] = row;
  }
}

}  // namespace sumscope::gpu
