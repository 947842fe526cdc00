// Prefetching for loops too busy to keep enough loads in flight by themselves.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sumscope {

inline constexpr std::size_t cache_line = 64;

/// Whether an input is taken to lie in main memory rather than in a cache.
constexpr bool beyond_cache(std::uint64_t bytes) { return bytes >= (std::uint64_t{8} << 20); }

/// Fetches `Bytes` that lie `Ahead` bytes on into L1. Never faults.
template <std::size_t Bytes, std::size_t Ahead>
[[gnu::always_inline]] inline void prefetch_near(const void* at) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Bytes; i += cache_line) {
    __builtin_prefetch(static_cast<const char*>(at) + i + Ahead);
  }
}

/// Fetches from main memory. Call it for each `Bytes` that a loop reads, in the order of their
/// addresses. `VectorBytes` stands for the kind of CPU. Never faults.
///
/// Zen 3 is served four streams at once faster than one: fetching the next 128 KiB so took Kahan's
/// sum from 1.2 times Eigen's time to level, but cost a quarter more on data already in L2. On
/// Zen 5, with AVX-512, one stream a page ahead is a tenth faster than four.
template <std::size_t Bytes, std::size_t VectorBytes>
[[gnu::always_inline]] inline void prefetch_far(const void* at) {
  if constexpr (VectorBytes == 64) return prefetch_near<Bytes, 4096>(at);
  constexpr std::size_t streams = 4;
  constexpr std::size_t window = std::size_t{128} << 10;
  const char* const x = static_cast<const char*>(at);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Bytes; i += cache_line) {
    const std::size_t within = reinterpret_cast<std::uintptr_t>(x + i) % window;
    const std::size_t target =
        within / cache_line % streams * (window / streams) + within / streams;
    __builtin_prefetch(x + i + (window - within + target), 0, 2);
  }
}

/// `prefetch_far` from memory, and otherwise a short way ahead.
template <std::size_t Bytes, std::size_t VectorBytes>
[[gnu::always_inline]] inline void prefetch_for(const void* at, bool from_memory) {
  if (from_memory) return prefetch_far<Bytes, VectorBytes>(at);
  prefetch_near<Bytes, 1024>(at);
}

}  // namespace sumscope
