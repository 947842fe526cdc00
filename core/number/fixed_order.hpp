// The constants and the top of the tree of the `fixed` order. Its bits are a promise, so nothing
// here may change. docs/strategies.md defines the order in full.
#pragma once

#include "number/format.hpp"

namespace sumscope {

/// A row is 512 bytes of accumulators: a 16-byte load in each thread of a warp, or eight AVX-512
/// registers. The 16-bit accumulators, which only the model has, use the rows of f32.
SUMSCOPE_HOST_DEVICE constexpr std::size_t fixed_lanes(dtype accumulator) {
  return accumulator == dtype::f64 ? 64 : 128;
}

inline constexpr std::size_t fixed_tile_rows = 32;

SUMSCOPE_HOST_DEVICE constexpr std::size_t fixed_tile_size(dtype accumulator) {
  return fixed_lanes(accumulator) * fixed_tile_rows;
}

/// Joins values as they arrive into the neighbour tree: (0+1)+(2+3) and so on, an odd one out
/// moving up unchanged. Any aligned run of 2^k values is a subtree, so runs may be summed apart.
template <class Value>
class neighbour_tree {
 public:
  /// `value` may be the subtree of a whole run of `leaves`, a power of two that divides count().
  template <class Add>
  SUMSCOPE_HOST_DEVICE void push(Value value, Add add, std::uint64_t leaves = 1) {
    for (std::uint64_t bit = leaves; (count_ & bit) != 0; bit *= 2) {
      value = add(subtrees_[--depth_], value);
    }
    count_ += leaves;
    subtrees_[depth_++] = value;
  }

  SUMSCOPE_HOST_DEVICE std::uint64_t count() const { return count_; }

  /// The tree must not be empty.
  template <class Add>
  SUMSCOPE_HOST_DEVICE Value total(Add add) const {
    Value value = subtrees_[depth_ - 1];
    for (int i = depth_ - 2; i >= 0; --i) value = add(subtrees_[i], value);
    return value;
  }

 private:
  Value subtrees_[64];  // one for each set bit of count_, the largest first
  std::uint64_t count_ = 0;
  int depth_ = 0;
};

}  // namespace sumscope
