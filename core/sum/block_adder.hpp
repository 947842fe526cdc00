#pragma once

#include "sum/exact_route.hpp"
#include "sum/wide_adder.hpp"

namespace sumscope {

/// Adds the blocks of `count` values to a total, trying first the route that suited the block
/// before.
template <element T>
class block_adder {
 public:
  block_adder(long_accumulator& total, unsigned simd, std::uint64_t count, bool from_memory)
      : total_(total),
        kernels_(exact_kernels_for(storage, simd)),
        wide_(total, kernels_, simd, count),
        float_bins_(total, dtype::f32, simd),
        may_bin_floats_(storage == dtype::f32 && count > longest_stretch),
        simd_(simd),
        from_memory_(from_memory) {}

  void add(const T* x, std::uint64_t count) {
    while (count != 0) {
      const std::size_t taken = std::min<std::uint64_t>(count, stretch_);
      add_stretch(x, taken);
      x += taken;
      count -= taken;
    }
  }

  void finish() { storage == dtype::f32 ? float_bins_.flush() : wide_.finish(); }

 private:
  static constexpr dtype storage = dtype_of<T>;

  void add_stretch(const T* x, std::size_t count) {
    const std::size_t stretch = std::exchange(stretch_, exact_block_size);
    total_.note(0, count);
    if ((total_.flags() & seen::nan) != 0) return;
    block_sum block;
    // The wide routes take anything, so a block that follows a wide one is read only once.
    if (expect_wide_) {
      add_wide(x, count, from_memory_, block);
    } else {
      kernels_.with_levels[route_.levels].sum(x, count, route_.top, from_memory_, block);
    }
    const block_span span = block_span::of(block, storage);
    if (!span.finite || span.all_zero) {
      expect_wide_ = false;
      return note_flags(x, count, span);
    }
    total_.note(seen::not_minus_zero, 0);

    route next = planner_.next(span, kernels_);
    if (may_bin_floats_ && next.levels > kernels_.levels_before_bins && float_bins_.open())
      next = {};
    if (expect_wide_) {
      expect_wide_ = next.levels == 0;
    } else if (route_.covers(span, storage)) {
      add_levels(total_, block, route_, storage);
      // A quick route that holds stays where it is, so the next stretch need not wait for this
      // one's exponents, and is trusted with more.
      if (next.levels == route_.levels && next.levels <= 2) [[likely]] {
        stretch_ = std::min(2 * stretch, longest_stretch);
        return;
      }
    } else if (next.levels != 0) {
      kernels_.with_levels[next.levels].sum(x, count, next.top, false, block);
      add_levels(total_, block, next, storage);
    } else {
      add_wide(x, count, false, block);
      expect_wide_ = sizeof(T) >= 4;
    }
    route_ = next;
  }

  void note_flags(const T* x, std::size_t count, block_span span) {
    if (span.all_zero && (total_.flags() & seen::not_minus_zero) != 0) return;
    std::uint32_t flags = 0;
    for (std::size_t i = 0; i < count; ++i) flags |= seen_in(bits_of(x[i]), format_of(storage));
    total_.note(flags, 0);
  }

  void add_wide(const T* x, std::size_t count, [[maybe_unused]] bool from_memory,
                block_sum& block) {
    if constexpr (sizeof(T) >= 4) {
      for (std::size_t first = 0; first < count; first += exact_block_size) {
        const std::size_t taken = std::min(count - first, exact_block_size);
        if constexpr (sizeof(T) == 8) {
          wide_.add(x + first, taken, from_memory, block);
        } else {
          float_bins_.add(x + first, taken, from_memory, block);
        }
      }
    } else {
      // Levels of doubles are wider than levels of floats, and cover all of f32.
      float widened[exact_block_size];
      const exact_kernels& wide = exact_kernels_for(dtype::f32, simd_);
      const route used = route::covering(block_span::of(block, storage), dtype::f32, wide, 0);
      for (std::size_t first = 0; first < count; first += exact_block_size) {
        const std::size_t taken = std::min(count - first, exact_block_size);
        kernels_.widen(x + first, taken, widened);
        wide.with_levels[used.levels].sum(widened, taken, used.top, false, block);
        add_levels(total_, block, used, dtype::f32);
      }
    }
  }

  long_accumulator& total_;
  const exact_kernels& kernels_;
  wide_adder wide_;
  exponent_bins float_bins_;
  bool may_bin_floats_;
  route_planner<storage> planner_;
  route route_;
  std::size_t stretch_ = exact_block_size;
  unsigned simd_;
  bool from_memory_;
  bool expect_wide_ = false;
};

}  // namespace sumscope
