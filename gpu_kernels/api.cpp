// The installed interface, over the kernels' run-time types.
#include <sumscope/gpu.hpp>

#include "gpu_kernels/launch.hpp"

namespace sumscope::gpu {
namespace {

template <class T>
row_sums describe(const T* input, result_of<T>* output, std::uint64_t rows, std::uint64_t columns,
                  cudaStream_t stream) {
  return {input, dtype_of<T>, rows, columns, output, dtype_of<result_of<T>>, {}, stream};
}

}  // namespace

template <class T>
cudaError_t fixed_row_sums(void* scratch, std::size_t& scratch_bytes, const T* input,
                           result_of<T>* output, std::uint64_t rows, std::uint64_t columns,
                           cudaStream_t stream) {
  return static_cast<cudaError_t>(
      launch_fixed(scratch, scratch_bytes, describe(input, output, rows, columns, stream)));
}

template <class T>
cudaError_t exact_row_sums(void* scratch, std::size_t& scratch_bytes, const T* input,
                           result_of<T>* output, std::uint64_t rows, std::uint64_t columns,
                           cudaStream_t stream) {
  return static_cast<cudaError_t>(
      launch_exact(scratch, scratch_bytes, describe(input, output, rows, columns, stream)));
}

template <class T>
using row_function = cudaError_t(void*, std::size_t&, const T*, result_of<T>*, std::uint64_t,
                                 std::uint64_t, cudaStream_t);

template row_function<f16> fixed_row_sums<f16>;
template row_function<bf16> fixed_row_sums<bf16>;
template row_function<float> fixed_row_sums<float>;
template row_function<double> fixed_row_sums<double>;
template row_function<f16> exact_row_sums<f16>;
template row_function<bf16> exact_row_sums<bf16>;
template row_function<float> exact_row_sums<float>;
template row_function<double> exact_row_sums<double>;

}  // namespace sumscope::gpu
