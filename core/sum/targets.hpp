// The Highway targets that kernels are compiled for: one for each vector width. Include this before
// any Highway header.
#pragma once

// In later versions of Highway, the bit above HWY_NEON is HWY_NEON_WITHOUT_AES.
#define SUMSCOPE_NEON (HWY_NEON | HWY_NEON << 1)
#define HWY_DISABLED_TARGETS (~(HWY_SCALAR | HWY_SSE4 | SUMSCOPE_NEON | HWY_AVX2 | HWY_AVX3))
#define HWY_COMPILE_ALL_ATTAINABLE
// The fallback is then HWY_SCALAR, with one lane, whatever the compiler.
#define HWY_BROKEN_EMU128 1

#include <hwy/detect_targets.h>

#include <type_traits>

#ifdef HWY_NEON_WITHOUT_AES
#define SUMSCOPE_CHOOSE_NEON HWY_CHOOSE_NEON_WITHOUT_AES
#else
#define SUMSCOPE_CHOOSE_NEON HWY_CHOOSE_NEON
#endif

namespace sumscope {

template <class Function>
Function for_width(unsigned width, Function scalar, std::type_identity_t<Function> sse4,
                   std::type_identity_t<Function> neon, std::type_identity_t<Function> avx2,
                   std::type_identity_t<Function> avx512) {
  switch (width) {
    case 128: return sse4 != nullptr ? sse4 : neon;
    case 256: return avx2;
    case 512: return avx512;
    default: return scalar;
  }
}

}  // namespace sumscope

/// The copy of `function` that was compiled for `width`, one of simd_widths(). Highway's own
/// dispatch can be steered only for the whole process.
#define SUMSCOPE_FOR_WIDTH(width, function)                                              \
  ::sumscope::for_width(width, HWY_CHOOSE_FALLBACK(function), HWY_CHOOSE_SSE4(function), \
                        SUMSCOPE_CHOOSE_NEON(function), HWY_CHOOSE_AVX2(function),       \
                        HWY_CHOOSE_AVX3(function))
