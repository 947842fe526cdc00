#pragma once

#include <cstdint>

namespace sumscope {

/// IEEE 754 binary16, with the layout of `_Float16`, CUDA's `__half` and NumPy's `float16`.
struct f16 {
  std::uint16_t bits;
};

/// bfloat16, the upper half of a `float`, with the layout of CUDA's `__nv_bfloat16`.
struct bf16 {
  std::uint16_t bits;
};

}  // namespace sumscope
