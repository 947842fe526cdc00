// `fixed` and `exact` sums on a GPU, with the bits of their namesakes in <sumscope/sum.hpp> on
// every card. This header is plain C++; link sumscope::gpu.
//
// The calls follow CUB's convention. With a null `scratch`, a call only sets `scratch_bytes`, which
// depends on nothing but the type and the sizes. With that much device memory it queues its work on
// `stream` and returns. It allocates nothing and never waits, so it may be captured in a CUDA
// graph. The scratch memory needs no alignment or clearing, and is busy until the work is done.
// The first call that needs a kernel may have CUDA load it, which can allocate and wait.
//
// `input` and `output` are device pointers, aligned to their element. Too little scratch memory, a
// null or misaligned pointer, or any overlap among the input, the output and the scratch memory
// gives cudaErrorInvalidValue; other errors are the run time's.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <sumscope/half.hpp>

namespace sumscope::gpu {

/// The result for T, which is `double`, `float`, `f16` or `bf16`.
template <class T>
using result_of = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// Sums an array in C order of shape [outer][length][inner] along its middle axis, into one of
/// shape [outer][inner]. Each result has the bits of its `length` terms summed alone.
template <class T>
cudaError_t fixed_axis_sums(void* scratch, std::size_t& scratch_bytes, const T* input,
                            result_of<T>* output, std::uint64_t outer, std::uint64_t length,
                            std::uint64_t inner, cudaStream_t stream = nullptr);

template <class T>
cudaError_t exact_axis_sums(void* scratch, std::size_t& scratch_bytes, const T* input,
                            result_of<T>* output, std::uint64_t outer, std::uint64_t length,
                            std::uint64_t inner, cudaStream_t stream = nullptr);

/// Sums each row of a matrix in C order.
template <class T>
cudaError_t fixed_row_sums(void* scratch, std::size_t& scratch_bytes, const T* input,
                           result_of<T>* output, std::uint64_t rows, std::uint64_t columns,
                           cudaStream_t stream = nullptr) {
  return fixed_axis_sums(scratch, scratch_bytes, input, output, rows, columns, 1, stream);
}

template <class T>
cudaError_t exact_row_sums(void* scratch, std::size_t& scratch_bytes, const T* input,
                           result_of<T>* output, std::uint64_t rows, std::uint64_t columns,
                           cudaStream_t stream = nullptr) {
  return exact_axis_sums(scratch, scratch_bytes, input, output, rows, columns, 1, stream);
}

/// Sums each column of a matrix in C order.
template <class T>
cudaError_t fixed_column_sums(void* scratch, std::size_t& scratch_bytes, const T* input,
                              result_of<T>* output, std::uint64_t rows, std::uint64_t columns,
                              cudaStream_t stream = nullptr) {
  return fixed_axis_sums(scratch, scratch_bytes, input, output, 1, rows, columns, stream);
}

template <class T>
cudaError_t exact_column_sums(void* scratch, std::size_t& scratch_bytes, const T* input,
                              result_of<T>* output, std::uint64_t rows, std::uint64_t columns,
                              cudaStream_t stream = nullptr) {
  return exact_axis_sums(scratch, scratch_bytes, input, output, 1, rows, columns, stream);
}

template <class T>
cudaError_t fixed_sum(void* scratch, std::size_t& scratch_bytes, const T* input,
                      result_of<T>* output, std::uint64_t count, cudaStream_t stream = nullptr) {
  return fixed_row_sums(scratch, scratch_bytes, input, output, 1, count, stream);
}

template <class T>
cudaError_t exact_sum(void* scratch, std::size_t& scratch_bytes, const T* input,
                      result_of<T>* output, std::uint64_t count, cudaStream_t stream = nullptr) {
  return exact_row_sums(scratch, scratch_bytes, input, output, 1, count, stream);
}

}  // namespace sumscope::gpu
