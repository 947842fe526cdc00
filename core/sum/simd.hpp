// The vector widths that this build can run on this CPU.
#pragma once

#include <span>
#include <string_view>

namespace sumscope {

/// In bits, rising. The first is always 0, scalar code.
std::span<const unsigned> simd_widths();

inline unsigned widest_simd() { return simd_widths().back(); }

/// "scalar", "SSE4", "NEON", "AVX2" or "AVX-512".
std::string_view simd_name(unsigned width);

/// How a kernel is to run. Neither field changes the bits of `fixed` or `exact`.
struct execution {
  unsigned simd = widest_simd();  ///< one of simd_widths()
  unsigned threads = 1;
};

}  // namespace sumscope
