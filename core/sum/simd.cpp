#include "sum/simd.hpp"

#include "sum/targets.hpp"

#include <hwy/targets.h>

#include <array>
#include <utility>

namespace sumscope {
namespace {

struct width_list {
  std::array<unsigned, 4> widths{};
  std::size_t count = 1;
};

width_list detect() {
  constexpr std::pair<std::int64_t, unsigned> targets[] = {
      {HWY_SSE4 | SUMSCOPE_NEON, 128}, {HWY_AVX2, 256}, {HWY_AVX3, 512}};
  // Every AArch64 has NEON. Highway's check also asks for AES, which no kernel uses.
  const std::int64_t usable =
      HWY_TARGETS & (HWY_ARCH_ARM_A64 ? SUMSCOPE_NEON : hwy::SupportedTargets());
  width_list found;
  for (const auto& [target, width] : targets) {
    if ((usable & target) != 0) found.widths[found.count++] = width;
  }
  return found;
}

}  // namespace

std::span<const unsigned> simd_widths() {
  static const width_list found = detect();
  return {found.widths.data(), found.count};
}

std::string_view simd_name(unsigned width) {
  switch (width) {
    case 128: return HWY_ARCH_X86 ? "SSE4" : "NEON";
    case 256: return "AVX2";
    case 512: return "AVX-512";
    default: return "scalar";
  }
}

}  // namespace sumscope
