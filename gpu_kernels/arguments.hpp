// The calling convention that both sums share.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <optional>

#include "gpu_kernels/launch.hpp"

namespace sumscope::gpu {

inline constexpr std::size_t scratch_alignment = 16;

/// The aligned part of the caller's scratch memory.
inline void* aligned_scratch(void* scratch) {
  const std::size_t past = reinterpret_cast<std::uintptr_t>(scratch) % scratch_alignment;
  return static_cast<std::byte*>(scratch) + (scratch_alignment - past) % scratch_alignment;
}

inline bool overlap(const void* a, std::uint64_t a_bytes, const void* b, std::uint64_t b_bytes) {
  const auto x = reinterpret_cast<std::uintptr_t>(a);
  const auto y = reinterpret_cast<std::uintptr_t>(b);
  return x < y ? y - x < a_bytes && b_bytes != 0 : x - y < b_bytes && a_bytes != 0;
}

/// Answers a call that needs no kernel: a query, a bad argument or an empty output. `needed` is the
/// aligned scratch memory that the kernels use.
inline std::optional<cudaError_t> answer_at_once(void* scratch, std::size_t& scratch_bytes,
                                                 std::size_t needed, const row_sums& work) {
  const auto usable = [](const void* pointer, dtype type) {
    return pointer != nullptr && reinterpret_cast<std::uintptr_t>(pointer) % size_of(type) == 0;
  };
  constexpr std::uint64_t max_elements = std::uint64_t{1} << 60;
  if (work.rows > max_elements / std::max<std::uint64_t>(work.columns, 1) /
                      std::max<std::uint64_t>(work.inner, 1)) {
    return cudaErrorInvalidValue;
  }
  // Never zero, or the caller's allocation would be null and look like another query.
  const std::size_t wanted = needed + scratch_alignment;
  if (scratch == nullptr) {
    scratch_bytes = wanted;
    return cudaSuccess;
  }
  if (scratch_bytes < wanted) return cudaErrorInvalidValue;
  const std::uint64_t sums = work.rows * work.inner;
  if (sums == 0) return cudaSuccess;
  if (!usable(work.output, work.result)) return cudaErrorInvalidValue;
  if (work.columns != 0 && !usable(work.input, work.storage)) return cudaErrorInvalidValue;
  const std::uint64_t input_bytes = sums * work.columns * size_of(work.storage);
  const std::uint64_t output_bytes = sums * size_of(work.result);
  if (overlap(work.output, output_bytes, work.input, input_bytes) ||
      overlap(work.output, output_bytes, scratch, wanted) ||
      overlap(work.input, input_bytes, scratch, wanted)) {
    return cudaErrorInvalidValue;
  }
  return std::nullopt;
}

/// The blocks for `units` of work, as far as a grid goes. Kernels stride over the rest.
inline unsigned grid_for(std::uint64_t units) {
  return static_cast<unsigned>(std::clamp<std::uint64_t>(units, 1, 0x7fffffff));
}

/// Returns this launch's own error, where <<<>>> would leave it mixed with the caller's earlier
/// ones.
template <class... Parameters>
cudaError_t launch(void (*kernel)(Parameters...), launch_shape shape, cudaStream_t stream,
                   std::type_identity_t<Parameters>... arguments) {
  void* pointers[] = {static_cast<void*>(&arguments)...};
  return cudaLaunchKernel(reinterpret_cast<const void*>(kernel), dim3(shape.grid),
                          dim3(shape.block), pointers, 0, stream);
}

}  // namespace sumscope::gpu
