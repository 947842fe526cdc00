// Prefetching for loops too busy to keep enough loads in flight by themselves.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sumscope {

inline constexpr std::size_t cache_line = 64;

/// Whether an input is taken to lie in main memory rather than in a cache.
constexpr bool beyond_cache(std::uint64_t bytes) { return bytes >= (std::uint64_t{8} << 20); }

/// Fetches the next 128 KiB into L2 as four streams at once, which one core gets faster than a
/// single stream. Call it for each `Bytes` that a loop reads, in the order of their addresses. On
/// Zen 3 it took Kahan's sum from memory from 1.2 times Eigen's time to level, but cost a quarter
/// more on data that was already in L2. Never faults.
template <std::size_t Bytes>
[[gnu::always_inline]] inline void prefetch_far(const void* at) {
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

/// `prefetch_far` from memory, and otherwise a short way ahead into L1.
template <std::size_t Bytes>
[[gnu::always_inline]] inline void prefetch_for(const void* at, bool from_memory) {
  if (from_memory) return prefetch_far<Bytes>(at);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Bytes; i += cache_line) {
    __builtin_prefetch(static_cast<const char*>(at) + i + 1024);
  }
}

}  // namespace sumscope
