// The installed interface, over the kernels' run-time types.
#include <sumscope/gpu_segments.hpp>

#include "gpu_kernels/keyed/launch.hpp"

namespace sumscope::gpu {

template <class T, class Index>
cudaError_t exact_segment_sum(void* scratch, std::size_t& scratch_bytes, const T* input,
                              const Index* index, result_of<T>* output, std::uint64_t rows,
                              std::uint64_t columns, std::uint64_t segments, cudaStream_t stream) {
  return static_cast<cudaError_t>(launch_exact_keyed(
      scratch, scratch_bytes,
      {input, dtype_of<T>, index, sizeof(Index), rows, columns, segments, output, false, stream}));
}

template <class T, class Index>
cudaError_t exact_segment_add(void* scratch, std::size_t& scratch_bytes, const T* input,
                              const Index* index, result_of<T>* output, std::uint64_t rows,
                              std::uint64_t columns, std::uint64_t segments, cudaStream_t stream) {
  return static_cast<cudaError_t>(launch_exact_keyed(
      scratch, scratch_bytes,
      {input, dtype_of<T>, index, sizeof(Index), rows, columns, segments, output, true, stream}));
}

template <class T, class Index>
using segment_function = cudaError_t(void*, std::size_t&, const T*, const Index*, result_of<T>*,
                                     std::uint64_t, std::uint64_t, std::uint64_t, cudaStream_t);

template segment_function<f16, std::int32_t> exact_segment_sum;
template segment_function<f16, std::int64_t> exact_segment_sum;
template segment_function<bf16, std::int32_t> exact_segment_sum;
template segment_function<bf16, std::int64_t> exact_segment_sum;
template segment_function<float, std::int32_t> exact_segment_sum;
template segment_function<float, std::int64_t> exact_segment_sum;
template segment_function<double, std::int32_t> exact_segment_sum;
template segment_function<double, std::int64_t> exact_segment_sum;
template segment_function<f16, std::int32_t> exact_segment_add;
template segment_function<f16, std::int64_t> exact_segment_add;
template segment_function<bf16, std::int32_t> exact_segment_add;
template segment_function<bf16, std::int64_t> exact_segment_add;
template segment_function<float, std::int32_t> exact_segment_add;
template segment_function<float, std::int64_t> exact_segment_add;
template segment_function<double, std::int32_t> exact_segment_add;
template segment_function<double, std::int64_t> exact_segment_add;

}  // namespace sumscope::gpu
