#pragma once

#include <cstdint>

namespace sumscope {

/// Which slice of a C-order array of outer × length × inner is being summed. A library's order can
/// depend on it; every other strategy sums a slice as if it were alone.
struct slice_place {
  std::uint64_t outer = 1;
  std::uint64_t inner = 1;
  std::uint64_t slice = 0;

  bool alone() const { return outer == 1 && inner == 1; }
  bool strided() const { return inner > 1; }
};

}  // namespace sumscope
