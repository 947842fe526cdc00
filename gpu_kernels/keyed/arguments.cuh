// What the exact and the racing keyed sums share: their arguments' checks, and reading an index.
#pragma once

#include "gpu_kernels/arguments.hpp"
#include "gpu_kernels/keyed/launch.hpp"

namespace sumscope::gpu {

/// Answers a call that needs no kernel: a query, a bad argument or an empty output.
inline std::optional<cudaError_t> answer_at_once(void* scratch, std::size_t& scratch_bytes,
                                                 std::size_t needed, const keyed_sums& work) {
  if ((work.rows | work.columns | work.segments) >> 31 != 0 ||
      std::max(work.rows, work.segments) * work.columns >> 60 != 0 ||
      (work.index_bytes != 4 && work.index_bytes != 8)) {
    return cudaErrorInvalidValue;
  }
  // All the checks of one output's sum apply.
  const dtype result = default_accumulator(work.storage);
  const std::uint64_t outputs = work.segments * work.columns;
  const row_sums one{work.input, work.storage, outputs != 0 ? 1U : 0U,
                     work.rows,  work.output,  result};
  if (const auto answer = answer_at_once(scratch, scratch_bytes, needed, one)) return answer;

  const auto index = reinterpret_cast<std::uintptr_t>(work.index);
  if (work.rows != 0 && (index == 0 || index % work.index_bytes != 0)) return cudaErrorInvalidValue;
  const auto meets_operands = [&](const void* written, std::uint64_t bytes) {
    return overlap(written, bytes, work.input, work.rows * work.columns * size_of(work.storage)) ||
           overlap(written, bytes, work.index, work.rows * work.index_bytes);
  };
  const std::uint64_t output_bytes = outputs * size_of(result);
  const std::size_t used = needed + scratch_alignment;
  if (meets_operands(work.output, output_bytes) || meets_operands(scratch, used) ||
      overlap(work.output, output_bytes, scratch, used)) {
    return cudaErrorInvalidValue;
  }
  return std::nullopt;
}

inline constexpr std::uint32_t no_key = 0xffffffff;

/// `no_key` for an index out of range.
__device__ inline std::uint32_t key_of(const keyed_sums& work, std::uint32_t row) {
  const std::int64_t index = work.index_bytes == 4
                                 ? __ldg(static_cast<const std::int32_t*>(work.index) + row)
                                 : __ldg(static_cast<const std::int64_t*>(work.index) + row);
  return static_cast<std::uint64_t>(index) < work.segments ? static_cast<std::uint32_t>(index)
                                                           : no_key;
}

}  // namespace sumscope::gpu
