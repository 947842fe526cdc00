// Eight characters at a time, so that no branch depends on how long a number or a line is.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace sumscope::io::text {

/// Eight characters, the first in the lowest byte.
class word {
 public:
  static constexpr int size = 8;

  explicit word(const char* at) { std::memcpy(&bytes_, at, size); }

  /// The position of the first of these characters, or `size`.
  int find(auto... wanted) const {
    const auto zeros = [](std::uint64_t bytes) { return (bytes - each(1)) & ~bytes; };
    return first_marked((zeros(bytes_ ^ each(static_cast<std::uint8_t>(wanted))) | ...));
  }

  /// Up to the first byte that is zero or above 127.
  int leading_ascii() const { return first_marked(bytes_ | (bytes_ - each(1))); }

  int leading_digits() const {
    const std::uint64_t values = bytes_ ^ each('0');
    return first_marked(values | (values + each(0x80 - 10)));
  }

  /// The number that the first `count` < `size` characters spell, which must be digits.
  std::uint64_t number(int count) const {
    // Two shifts, since one of 64 bits is undefined.
    return joined((bytes_ ^ each('0')) << 8 << (56 - 8 * count));
  }

 private:
  static constexpr std::uint64_t each(std::uint8_t byte) { return byte * 0x0101010101010101U; }

  // A carry or a borrow can mark a byte wrongly, but only above one that is marked rightly.
  static int first_marked(std::uint64_t top_bits) {
    return std::countr_zero(top_bits & each(0x80)) / 8;
  }

  // Neighbouring digits join into pairs, then fours, then all eight.
  static std::uint64_t joined(std::uint64_t digits) {
    const std::uint64_t pairs = (digits * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    const std::uint64_t fours = (pairs * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    return fours * (std::uint64_t{10000} << 32 | 1) >> 32;
  }

  std::uint64_t bytes_ = 0;
};

}  // namespace sumscope::io::text
