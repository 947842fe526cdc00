// The installed interface, over the kernels' run-time types.
#include <sumscope/gpu.hpp>

#include "gpu_kernels/launch.hpp"

namespace sumscope::gpu {
namespace {

template <class T>
row_sums describe(const T* input, result_of<T>* output, std::uint64_t outer, std::uint64_t length,
                  std::uint64_t inner, cudaStream_t stream) {
  return {input, dtype_of<T>, outer, length, output, dtype_of<result_of<T>>, {}, stream, inner};
}

}  // namespace

template <class T>
cudaError_t fixed_axis_sums(void* scratch, std::size_t& scratch_bytes, const T* input,
                            result_of<T>* output, std::uint64_t outer, std::uint64_t length,
                            std::uint64_t inner, cudaStream_t stream) {
  return static_cast<cudaError_t>(
      launch_fixed(scratch, scratch_bytes, describe(input, output, outer, length, inner, stream)));
}

template <class T>
cudaError_t exact_axis_sums(void* scratch, std::size_t& scratch_bytes, const T* input,
                            result_of<T>* output, std::uint64_t outer, std::uint64_t length,
                            std::uint64_t inner, cudaStream_t stream) {
  return static_cast<cudaError_t>(
      launch_exact(scratch, scratch_bytes, describe(input, output, outer, length, inner, stream)));
}

template <class T>
using axis_function = cudaError_t(void*, std::size_t&, const T*, result_of<T>*, std::uint64_t,
                                  std::uint64_t, std::uint64_t, cudaStream_t);

template axis_function<f16> fixed_axis_sums<f16>;
template axis_function<bf16> fixed_axis_sums<bf16>;
template axis_function<float> fixed_axis_sums<float>;
template axis_function<double> fixed_axis_sums<double>;
template axis_function<f16> exact_axis_sums<f16>;
template axis_function<bf16> exact_axis_sums<bf16>;
template axis_function<float> exact_axis_sums<float>;
template axis_function<double> exact_axis_sums<double>;

}  // namespace sumscope::gpu
