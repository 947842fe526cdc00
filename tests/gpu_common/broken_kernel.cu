#include "broken_block_sum.cuh"
#include "gpu_common/broken_kernel.hpp"
#include "gpu_kernels/arguments.hpp"

namespace sumscope::test {

int launch_without_barrier(const gpu::row_sums& work) {
  using sum = gpu::broken::plain_sum<float>;
  return gpu::launch(gpu::broken::first_pass<sum, float>, work.shape, work.stream,
                     static_cast<const float*>(work.input), work.columns,
                     static_cast<sum*>(work.output));
}

}  // namespace sumscope::test
