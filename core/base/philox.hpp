// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3",
// SC 2011). A draw is a function of its seed and counter, so any thread may make any draw.
#pragma once

#include <array>
#include <cstdint>

#include "number/rounding.hpp"

namespace sumscope {

/// 128 random bits. `stream` separates the uses of one seed.
constexpr std::array<std::uint64_t, 2> philox(std::uint64_t seed, std::uint64_t counter,
                                              std::uint64_t stream = 0) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const auto high = [](std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32); };
  std::array<std::uint32_t, 4> c = {low(counter), high(counter), low(stream), high(stream)};
  std::uint32_t key0 = low(seed);
  std::uint32_t key1 = high(seed);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t p0 = std::uint64_t{0xD2511F53} * c[0];
    const std::uint64_t p1 = std::uint64_t{0xCD9E8D57} * c[2];
    c = {high(p1) ^ c[1] ^ key0, low(p1), high(p0) ^ c[3] ^ key1, low(p0)};
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return {std::uint64_t{c[1]} << 32 | c[0], std::uint64_t{c[3]} << 32 | c[2]};
}

/// Successive draws of one seed and stream.
class philox_sequence {
 public:
  explicit philox_sequence(std::uint64_t seed, std::uint64_t stream = 0)
      : seed_(seed), stream_(stream) {}

  std::uint64_t next() {
    if (drawn_ % 2 == 0) block_ = philox(seed_, drawn_ / 2, stream_);
    return block_[drawn_++ % 2];
  }

  /// In [0, limit), with a bias below limit / 2^64.
  std::uint64_t below(std::uint64_t limit) {
    return static_cast<std::uint64_t>(uint128{next()} * limit >> 64);
  }

 private:
  std::uint64_t seed_;
  std::uint64_t stream_;
  std::uint64_t drawn_ = 0;
  std::array<std::uint64_t, 2> block_{};
};

}  // namespace sumscope
