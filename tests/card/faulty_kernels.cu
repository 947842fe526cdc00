#include "block_sum_without_barrier.cuh"
#include "card/faulty_kernels.hpp"
#include "gpu_kernels/arguments.hpp"
#include "gpu_kernels/common/block_sum.cuh"

namespace sumscope::test {
namespace {

__global__ void sum_without_waiting(const float* x, std::uint64_t count, volatile float* partials,
                                    float* total) {
  const auto mine = gpu::block_sum_of<gpu::plain_sum<float>>(x, count);
  if (threadIdx.x != 0) return;
  partials[blockIdx.x] = mine.sum;
  if (blockIdx.x != 0) return;
  float sum = 0;
  for (unsigned block = gridDim.x; block != 0; --block) sum += partials[block - 1];
  *total = sum;
}

__global__ void sum_with_lost_updates(const float* x, std::uint64_t count, float* total) {
  for (std::uint64_t i = gpu::thread_in_grid(); i < count; i += gpu::threads_in_grid()) {
    if (i % 256 == 0) {
      volatile float* plain = total;
      *plain = *plain + x[i];
    } else {
      atomicAdd(total, x[i]);
    }
  }
}

}  // namespace

int launch_without_waiting(const gpu::row_sums& work, void* scratch) {
  return gpu::launch(sum_without_waiting, work.shape, work.stream,
                     static_cast<const float*>(work.input), work.columns,
                     static_cast<float*>(scratch), static_cast<float*>(work.output));
}

int launch_with_lost_updates(const gpu::row_sums& work) {
  const cudaError_t cleared = cudaMemsetAsync(work.output, 0, sizeof(float), work.stream);
  if (cleared != cudaSuccess) return cleared;
  return gpu::launch(sum_with_lost_updates, work.shape, work.stream,
                     static_cast<const float*>(work.input), work.columns,
                     static_cast<float*>(work.output));
}

int launch_without_barrier(const gpu::row_sums& work) {
  using sum = gpu::broken::plain_sum<float>;
  return gpu::launch(gpu::broken::first_pass<sum, float>, work.shape, work.stream,
                     static_cast<const float*>(work.input), work.columns,
                     static_cast<sum*>(work.output));
}

}  // namespace sumscope::test
