// Sums by index, for inputs that are already on the card.
#pragma once

#include "card/keys.hpp"
#include "gpu_kernels/common/device.hpp"
#include "gpu_kernels/keyed/launch.hpp"
#include "ptx/device_array.hpp"

namespace sumscope::test {

/// Runs `work` for these keys, with NaNs in the output and the scratch memory.
inline array_buffer keyed_sums_on_card(decltype(gpu::launch_exact_keyed)& launch,
                                       gpu::keyed_sums work,
                                       const std::vector<std::int32_t>& keys) {
  array_buffer sums(default_accumulator(work.storage), work.segments * work.columns);
  const ptx::device_array index(keys);
  const gpu::memory output = gpu::allocate(sums.view().bytes());
  work.index = index.data();
  work.index_bytes = sizeof(std::int32_t);
  work.output = output.get();
  std::size_t bytes = 0;
  ptx::require(cudaError_t(launch(nullptr, bytes, work)));
  const gpu::memory scratch = gpu::allocate(bytes);
  ptx::require(cudaMemset(scratch.get(), 0xff, bytes));
  ptx::require(cudaMemset(output.get(), 0xff, sums.view().bytes()));
  ptx::require(cudaError_t(launch(scratch.get(), bytes, work)));
  gpu::copy(sums.data(), output.get(), sums.view().bytes(), gpu::direction::to_host);
  return sums;
}

}  // namespace sumscope::test
