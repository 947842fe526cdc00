// The example of docs/gpu.md.
#include <sumscope/gpu.hpp>

namespace {

cudaError_t sum_on_device(const float* input, std::uint64_t count, float* output,
                          cudaStream_t stream) {
  std::size_t bytes = 0;
  sumscope::gpu::exact_sum(nullptr, bytes, input, output, count);
  void* scratch = nullptr;
  cudaError_t status = cudaMallocAsync(&scratch, bytes, stream);
  if (status != cudaSuccess) return status;
  status = sumscope::gpu::exact_sum(scratch, bytes, input, output, count, stream);
  cudaFreeAsync(scratch, stream);
  return status;
}

}  // namespace

int main() {
  const float x[] = {1e30F, 1.0F, -1e30F};
  float* device = nullptr;
  // With no GPU, the call must still link and fail cleanly.
  if (cudaMalloc(reinterpret_cast<void**>(&device), sizeof x + sizeof(float)) != cudaSuccess) {
    return sum_on_device(nullptr, 0, nullptr, nullptr) == cudaSuccess ? 1 : 0;
  }
  float sum = 0;
  cudaMemcpy(device, x, sizeof x, cudaMemcpyHostToDevice);
  sum_on_device(device, 3, device + 3, nullptr);
  cudaMemcpy(&sum, device + 3, sizeof sum, cudaMemcpyDeviceToHost);
  return sum == 1 ? 0 : 1;
}
