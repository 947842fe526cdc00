#pragma once

#include <algorithm>
#include <memory>

#include "sum/matrix/kernels.hpp"

namespace sumscope {

/// Numbers that start on a cache line, and are allocated when first needed.
template <class A>
class scratch {
 public:
  /// Room for `count`. Growing loses what it held.
  A* reserve(std::size_t count) {
    if (count > count_) {
      memory_ = std::make_unique_for_overwrite<A[]>(count + cache_line / sizeof(A));
      count_ = count;
    }
    const auto address = reinterpret_cast<std::uintptr_t>(memory_.get());
    return memory_.get() + (cache_line - address % cache_line) % cache_line / sizeof(A);
  }

 private:
  std::unique_ptr<A[]> memory_;
  std::size_t count_ = 0;
};

/// A panel of each factor. Each has a spare row, since the kernels form addresses in it.
template <class A>
class panel_pair {
 public:
  explicit panel_pair(const product_kernels<A>& kernels) : kernels_(kernels) {}

  /// Each takes `depth` terms, from `k` on, of a product's rows or of its one strip.
  const A* pack_rows(const matrix_product& p, std::size_t k, std::size_t depth) {
    A* const to = rows_.reserve(p.rows * row_pitch<A> + depth);
    kernels_.pack(p.a.from(0, k), p.rows, depth, to, row_pitch<A>);
    return to;
  }
  const A* pack_strip(const matrix_product& p, std::size_t k, std::size_t depth) {
    A* const to = strip_.reserve((depth + 1) * strip_pitch<A>);
    // Whole vectors are read, and what memory happened to hold could be slow subnormals.
    if (p.columns < strip_width && depth > cleared_) {
      std::fill_n(to, depth * strip_pitch<A>, A{0});
      cleared_ = depth;
    }
    kernels_.pack(p.b.from(k, 0), depth, p.columns, to, strip_pitch<A>);
    return to;
  }

 private:
  const product_kernels<A>& kernels_;
  scratch<A> rows_;
  scratch<A> strip_;
  std::size_t cleared_ = 0;
};

/// The length of equal steps along k, of at most `most` terms, that leave no vector half full.
inline std::size_t step_length(std::size_t depth, std::size_t most) {
  const std::size_t steps = std::max<std::size_t>((depth + most - 1) / most, 1);
  return std::max<std::size_t>((depth + 16 * steps - 1) / (16 * steps), 1) * 16;
}

}  // namespace sumscope
