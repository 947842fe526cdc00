// Sums of f32 values with a race each, to show that the checks can find one.
#pragma once

#include "gpu_kernels/launch.hpp"

namespace sumscope::test {

/// As `gpu-single-pass`, but block 0 joins the blocks' sums whether or not they are ready. The
/// scratch memory holds a float for each block.
int launch_without_waiting(const gpu::row_sums& work, void* scratch);

/// As `gpu-atomic`, but one addition in 256 is a plain read and write.
int launch_with_lost_updates(const gpu::row_sums& work);

/// The first pass of `gpu-two-pass`, as it would be with no barrier. The output gets a sum for each
/// block.
int launch_without_barrier(const gpu::row_sums& work);

}  // namespace sumscope::test
