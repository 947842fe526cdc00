#pragma once

#include "number/rounding.hpp"

namespace sumscope::io {

/// Calls `f` with a zero of the unsigned integer type of `size` bytes.
template <class F>
void with_word(std::size_t size, const F& f) {
  switch (size) {
    case 1: return f(std::uint8_t{});
    case 2: return f(std::uint16_t{});
    case 4: return f(std::uint32_t{});
    case 8: return f(std::uint64_t{});
    default: return f(uint128{});
  }
}

}  // namespace sumscope::io
