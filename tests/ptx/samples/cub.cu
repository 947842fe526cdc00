#include <cuda_fp16.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>

#include "ptx/samples/samples.hpp"

namespace sumscope::ptx::samples {
namespace {

struct widen_half {
  __host__ __device__ float operator()(std::uint16_t bits) const {
    return __half2float(__ushort_as_half(bits));
  }
};

}  // namespace

cudaError_t cub_sum(void* scratch, std::size_t& bytes, const float* x, float* sum, std::int64_t n,
                    cudaStream_t stream) {
  return cub::DeviceReduce::Sum(scratch, bytes, x, sum, n, stream);
}

cudaError_t cub_sum(void* scratch, std::size_t& bytes, const double* x, double* sum, std::int64_t n,
                    cudaStream_t stream) {
  return cub::DeviceReduce::Sum(scratch, bytes, x, sum, n, stream);
}

cudaError_t cub_sum(void* scratch, std::size_t& bytes, const std::uint16_t* x, float* sum,
                    std::int64_t n, cudaStream_t stream) {
  return cub::DeviceReduce::Sum(scratch, bytes, thrust::make_transform_iterator(x, widen_half{}),
                                sum, n, stream);
}

}  // namespace sumscope::ptx::samples
