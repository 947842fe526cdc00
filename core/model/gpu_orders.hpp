// The orders of the GPU reductions that people commonly write. Thread t of the whole grid takes
// terms t, t + grid·block, ..., and a block that has no terms takes no part. Every sum starts from
// +0, so −0s give +0; infinities and NaNs propagate as IEEE 754 has it.
//
// A block's tree: each thread chains its terms, each warp of 32 is folded (lane i + 16 onto lane i,
// then 8, 4, 2, 1), and the warps' sums are folded in the same way.
#pragma once

#include <functional>

#include "model/model.hpp"

namespace sumscope {

inline constexpr std::size_t warp_size = 32;

struct gpu_grid {
  std::uint64_t blocks;
  std::uint32_t threads;  ///< in a block
};

/// Which arrival order to simulate. Blocks start in order, as many as fit on `sms` multiprocessors
/// of 2048 threads and 32 blocks, and each one that ends lets the next start. Of those that have
/// started, the seed `run` picks which moves next.
struct gpu_race {
  std::uint32_t sms;
  std::uint64_t run;
};

// The two races add to one total in global memory, where f32 atomics flush subnormals. Their bound
// is that of the worst arrival order, plus `flushing_bound`.

/// One atomic addition for each term. Warps race; the lanes of one arrive in order.
model_ptr gpu_atomic_model(arithmetic types, gpu_grid grid, gpu_race race);

/// Calls `arrive(first, last)` with the terms of each warp, in that order.
void race_elements(std::uint64_t n, gpu_grid grid, gpu_race race,
                   const std::function<void(std::uint64_t, std::uint64_t)>& arrive);

/// One atomic addition for each block's tree.
model_ptr gpu_block_atomic_model(arithmetic types, gpu_grid grid, gpu_race race);

/// The blocks' trees, summed by one more block as if they were its terms.
model_ptr gpu_two_pass_model(arithmetic types, gpu_grid grid);

/// The same with Kahan's step in each thread's chain and `join` everywhere else. Where that is not
/// finite, the result is that of the plain order.
model_ptr gpu_kahan_model(arithmetic types, gpu_grid grid);

// These two let the tests hold a racing kernel to its model.

/// The sum of `gpu_atomic_model` where `threads` lists, by its number in the whole grid, the thread
/// of each addition that was seen to arrive.
double replay_gpu_atomic(values x, dtype accumulator, gpu_grid grid,
                         std::span<const std::uint64_t> threads);

/// The sum of `gpu_block_atomic_model` where the blocks were seen to arrive in this order.
double replay_gpu_block_atomic(values x, dtype accumulator, gpu_grid grid,
                               std::span<const std::uint64_t> blocks);

}  // namespace sumscope
