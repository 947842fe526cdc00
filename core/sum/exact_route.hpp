// Which block kernel to run, and whether the one that ran was exact.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "number/long_accumulator.hpp"
#include "sum/exact_kernel.hpp"

namespace sumscope {

/// What a block's exponent fields say of its terms.
struct block_span {
  bool all_zero;
  bool finite;
  int top;     ///< every term is below 2^top
  int bottom;  ///< and is a multiple of 2^bottom

  static constexpr block_span of(const block_sum& block, dtype storage) {
    const format f = format_of(storage);
    return {block.min_field > block.max_field, block.max_field <= 2 * f.max_exponent(),
            std::max(block.max_field, 1) - f.max_exponent() + 1,
            f.quantum_exponent() + std::max(block.min_field, 1) - 1};
  }
};

/// A number of levels and their position. With no levels, the kernel only finds the span.
struct route {
  int levels = 0;
  int level_bits = 0;
  int top = 0;

  constexpr int quantum(dtype storage, int level) const {
    return quantum_of_level(storage, top, level_bits, level);
  }

  constexpr bool covers(block_span span, dtype storage) const {
    return levels != 0 && span.top <= top && span.bottom >= quantum(storage, levels - 1);
  }

  /// The fewest levels that cover `span`, or none. Up to `headroom` of their spare bits go above
  /// it, so that the next block may be larger.
  static constexpr route covering(block_span span, dtype storage, const exact_kernels& kernels,
                                  int headroom) {
    const format f = format_of(level_type(storage));
    for (int levels = 1; levels <= kernels.usable_levels; ++levels) {
      const int bits = kernels.with_levels[levels].level_bits;
      const int spare = levels * bits - (span.top + 1 - span.bottom);
      if (spare < 0) continue;
      const route found{levels, bits, span.top + std::min((spare + 2) / 3, headroom)};
      // The first level must be able to reach the top of its binade.
      return found.quantum(storage, 0) + f.precision <= f.max_exponent() ? found : route{};
    }
    return {};
  }
};

/// Adds what the levels of `used` held to `total`.
inline void add_levels(long_accumulator& total, const block_sum& block, route used, dtype storage) {
  for (int level = 0; level < used.levels; ++level) {
    const std::int64_t quanta = block.totals[level];
    total.add_part(
        {quanta < 0, static_cast<std::uint64_t>(std::abs(quanta)), used.quantum(storage, level)});
  }
}

/// Chooses the route for a block, which is also the guess for the block after it.
template <dtype Storage>
class route_planner {
 public:
  constexpr route next(block_span span, const exact_kernels& kernels) {
    const route fitting = route::covering(span, Storage, kernels, headroom);
    const bool wide = fitting.levels == 0 || fitting.levels > 2;
    const bool was_wide = std::exchange(wide_, wide);
    // A few outliers decide a wide block's span, so it varies from block to block, and a wrong
    // guess costs far more than a spare level or two. So the spans before it count too, shrinking
    // as they age.
    if (wide && was_wide) {
      recent_.top = std::max(span.top, recent_.top - fading);
      recent_.bottom = std::min(span.bottom, recent_.bottom + fading);
      const route cautious = route::covering(recent_, Storage, kernels, headroom);
      // Having no levels counts as having one more than the most.
      const auto cost = [&](route r) {
        return r.levels == 0 ? kernels.usable_levels + 1 : r.levels;
      };
      if (cost(cautious) <= cost(fitting) + 2) return cautious;
    }
    recent_ = span;
    return fitting;
  }

 private:
  static constexpr int headroom = size_of(Storage) == 8 ? 8 : 2;
  /// In bits a block.
  static constexpr int fading = 1;

  block_span recent_{};
  bool wide_ = false;
};

}  // namespace sumscope
