// The exact sum's kernels, which all give the same bits. launch.cpp chooses one by the shape.
#pragma once

#include "gpu_kernels/arguments.hpp"

namespace sumscope::gpu {

/// The most sums for which scratch memory holds a total.
inline constexpr std::uint64_t max_shared_sums = 4096;

inline bool is_shaped(const row_sums& work) {
  return work.shape.grid != 0 || work.shape.block != 0;
}

/// One launch and no scratch memory: a block or less takes each sum.
cudaError_t exact_short_sums(const row_sums& work, bool mean, unsigned multiprocessors);

std::size_t exact_total_bytes(dtype storage);

/// Blocks share sums through `totals`. There must be `max_shared_sums` or fewer.
cudaError_t exact_long_sums(const row_sums& work, bool mean, unsigned multiprocessors,
                            void* totals);

}  // namespace sumscope::gpu
