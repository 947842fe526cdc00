// Exact sums by index on a GPU: what `index_add_` and an embedding's gradient do with racing
// floating-point atomics. The calls follow the convention of <sumscope/gpu.hpp>.
//
// `input` is a matrix of `rows` by `columns` and `output` one of `segments` by `columns`, both in C
// order; for scalars, `columns` is 1. Row i goes to row `index[i]` of the output, and is left out
// if that is negative or not below `segments`. Index is `std::int32_t` or `std::int64_t`, and the
// indices may be in any order. Each of the three sizes must be below 2^31.
#pragma once

#include <sumscope/gpu.hpp>

namespace sumscope::gpu {

/// Each output becomes the true sum of its terms, rounded once. With no terms it is +0.
template <class T, class Index>
cudaError_t exact_segment_sum(void* scratch, std::size_t& scratch_bytes, const T* input,
                              const Index* index, result_of<T>* output, std::uint64_t rows,
                              std::uint64_t columns, std::uint64_t segments,
                              cudaStream_t stream = nullptr);

/// The same, with each output's present value as one more term. An output with no other is not
/// written.
template <class T, class Index>
cudaError_t exact_segment_add(void* scratch, std::size_t& scratch_bytes, const T* input,
                              const Index* index, result_of<T>* output, std::uint64_t rows,
                              std::uint64_t columns, std::uint64_t segments,
                              cudaStream_t stream = nullptr);

}  // namespace sumscope::gpu
