#pragma once

#include "gpu_kernels/launch.hpp"

namespace sumscope::test {

/// Launches the first pass of `gpu-two-pass` on f32, as it would be with no barrier. The output
/// gets a sum for each block.
int launch_without_barrier(const gpu::row_sums& work);

}  // namespace sumscope::test
