// Runs of a GPU kernel that are arranged so that a race cannot hide.
#pragma once

#include "gpu_kernels/common/device.hpp"

namespace sumscope::doctor {

/// A kernel and the sizes of its work.
struct repeated_kernel {
  gpu::row_sums work;  ///< with no pointers
  std::size_t scratch_bytes = 0;
  /// The start of the scratch memory that must be zero at first, and that the kernel keeps so.
  std::size_t counter_bytes = 0;
  std::function<void(const gpu::row_sums& work, void* scratch)> enqueue;

  static repeated_kernel of(gpu::kernel which, const gpu::row_sums& work);
};

/// Queues `runs` runs with no wait between them, and counts those with any wrong sum.
///
/// The terms are small whole numbers that every order adds exactly, so even a racing kernel has one
/// right answer, and one lost term shows. Each run has other terms than the last, and an output
/// full of NaNs. The scratch memory holds in turn NaNs and what the last run left. So a read that
/// comes too early cannot find the right value there.
std::uint64_t count_wrong_runs(const repeated_kernel& kernel, std::uint64_t runs);

}  // namespace sumscope::doctor
