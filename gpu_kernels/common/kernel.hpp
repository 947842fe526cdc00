#pragma once

#include <cstdint>

namespace sumscope::gpu {

enum class kernel : std::uint8_t {
  atomic,
  block_atomic,
  two_pass,
  single_pass,
  kahan,
  cub,
  cub_gpu_to_gpu,  ///< a peer for timings; it has no model
  fixed,
  exact,
};

}  // namespace sumscope::gpu
