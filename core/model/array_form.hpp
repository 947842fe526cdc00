#pragma once

#include <cstdint>
#include <vector>

namespace sumscope {

/// What a library sees of the user's array beyond its values in C order, and may let choose its
/// order. No other strategy heeds it.
struct array_form {
  /// Of the axes that are summed. It is ignored unless it has as many elements as a slice.
  std::vector<std::uint64_t> shape = {};
  /// Whether the elements are big-endian or unaligned, so that they cannot be loaded as they lie.
  bool needs_copy = false;
  /// Whether the axes lie in memory in another order than C's, which no model follows.
  bool transposed = false;

  /// The axes of a slice of `length` terms, less those of one element.
  std::vector<std::uint64_t> axes_of(std::uint64_t length) const {
    std::vector<std::uint64_t> axes;
    std::uint64_t count = 1;
    for (const std::uint64_t size : shape) {
      count *= size;
      if (size != 1) axes.push_back(size);
    }
    return count == length && !axes.empty() ? axes : std::vector{length};
  }
};

}  // namespace sumscope
