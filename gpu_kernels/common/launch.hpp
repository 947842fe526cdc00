// The reductions that people commonly write, and CUB's. model/gpu_orders.hpp and
// model/cub_order.hpp define their orders.
#pragma once

#include "gpu_kernels/common/device.hpp"

namespace sumscope::gpu {

// These follow the convention of gpu_kernels/launch.hpp, but sum one row. Scratch memory must be
// aligned, and zero before its first use.

/// For the kernels from `atomic` to `kahan`, which need a grid and a block.
int launch_common(kernel which, void* scratch, std::size_t& scratch_bytes, const row_sums& work);

/// `work.result` must be the default accumulator.
int launch_cub(void* scratch, std::size_t& scratch_bytes, const row_sums& work);

/// The same for f32 and f64 in CUB's `gpu_to_gpu` mode, if `built_cub` has it.
int launch_cub_gpu_to_gpu(void* scratch, std::size_t& scratch_bytes, const row_sums& work);

/// The virtual architecture of the code that the current card runs, or an error if it has none.
int find_kernel_architecture(unsigned& architecture);

}  // namespace sumscope::gpu
