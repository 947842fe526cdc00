// 16-byte loads, and widening on the device.
#pragma once

#include "number/rounding.hpp"

namespace sumscope::gpu {

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned max_block = 1024;
/// For __launch_bounds__. Without it, ptxas saves registers by issuing only two loads at a time.
inline constexpr unsigned min_resident = 1;

/// The elements of one 16-byte load, kept as words so that they stay packed in registers.
template <class T>
struct packet {
  static constexpr unsigned size = 16 / sizeof(T);

  std::uint32_t words[4];

  /// `x` must be aligned to 16 bytes.
  static __device__ packet load(const T* x) {
    const uint4 loaded = __ldg(reinterpret_cast<const uint4*>(x));
    return {{loaded.x, loaded.y, loaded.z, loaded.w}};
  }

  static __device__ packet minus_zeros() {
    constexpr std::uint32_t odd = sizeof(T) == 2 ? 0x80008000 : 0x80000000;
    constexpr std::uint32_t even = sizeof(T) == 8 ? 0 : odd;
    return {{even, odd, even, odd}};
  }

  __device__ bits_type<T> bits(std::size_t i) const {
    if constexpr (sizeof(T) == 8) {
      return std::uint64_t{words[2 * i + 1]} << 32 | words[2 * i];
    } else if constexpr (sizeof(T) == 4) {
      return words[i];
    } else {
      return static_cast<std::uint16_t>(words[i / 2] >> (i % 2 * 16));
    }
  }

  __device__ T operator[](std::size_t i) const { return from_bits<T>(bits(i)); }
};

template <class T>
__device__ bool is_aligned_for_packets(const T* x) {
  return reinterpret_cast<std::uintptr_t>(x) % sizeof(packet<T>) == 0;
}

/// As `widen`, with the one instruction that the card has for f16.
template <class T>
__device__ accumulator_of<T> widen_on_device(T value) {
  if constexpr (std::is_same_v<T, f16>) {
    float wide = 0;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
  } else {
    return widen(value);
  }
}

}  // namespace sumscope::gpu
