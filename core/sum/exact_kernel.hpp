// The vector code of `exact`: the sum of one block, split over a few levels, and the evidence that
// says whether any bit was lost.
//
// Each lane of a level starts at 1.5·2^k, so far above the terms that it stays in that binade.
// Adding x to it therefore rounds x to a multiple of one fixed quantum; the remainder x − (t − s)
// is exact and goes to the next level, whose quantum is `level_bits` lower. The last level takes
// what is left with a plain addition. That loses nothing if no term is above the first level's
// reach and none has a bit below the last quantum, which the block's largest and least exponents
// decide afterwards.
#pragma once

#include <algorithm>
#include <array>

#include "number/format.hpp"

namespace sumscope {

/// 16 KiB of f64, so that a block which must be summed again is still in L1. A stretch may be in
/// L2.
inline constexpr std::size_t exact_block_size = 2048;
/// The most that a kernel takes at once. Between two calls lie about 120 cycles on Zen 5, a fifth
/// of the time for one block.
inline constexpr std::size_t longest_stretch = 4 * exact_block_size;
/// Seven levels cover all of f32. On Zen 3 an eighth would be slower than the bins of f64.
inline constexpr int max_levels = 7;

struct block_sum {
  /// Exponent fields. The least is that of the non-zero terms, and may be one too low. In a block
  /// of zeros it is above the greatest.
  int max_field;
  int min_field;
  /// Each level's total, in quanta.
  std::array<std::int64_t, max_levels> totals;
};

/// The type in which the levels add.
constexpr dtype level_type(dtype storage) {
  return size_of(storage) == 2 ? dtype::f32 : dtype::f64;
}

/// The exponent of a level's quantum, for terms below 2^top.
constexpr int quantum_of_level(dtype storage, int top, int level_bits, int level) {
  return std::max(top + 1 - (level + 1) * level_bits,
                  format_of(level_type(storage)).quantum_exponent());
}

struct block_kernel {
  void (*sum)(const void* x, std::size_t count, int top, bool from_memory,
              block_sum& out) = nullptr;
  /// The level type's fraction bits, less log2 of the terms that one lane takes.
  int level_bits = 0;
};

inline constexpr int sieve_levels = 2;

/// The magnitudes in [least, limit), which `sieve_levels` levels below 2^top hold exactly.
struct sieve_window {
  int top;
  double least;
  double limit;
};

struct exact_kernels {
  /// By the number of levels. The kernel with none finds only the exponents.
  std::array<block_kernel, max_levels + 1> with_levels{};
  /// More levels than this are slower than the other routes.
  int usable_levels = 0;
  /// For f32, which the levels always cover: more than this are slower than the bins.
  int levels_before_bins = max_levels;
  /// For the 16-bit types: copies values to f32.
  void (*widen)(const void* x, std::size_t count, float* out) = nullptr;
  /// For f64: sets the totals of `out` to the sum of a block's terms within `window`, and copies
  /// every other term but zeros to `strays`, which has room for a block. Returns their number.
  std::size_t (*sieve)(const double* x, std::size_t count, const sieve_window& window,
                       bool from_memory, block_sum& out, double* strays) = nullptr;
  bool sieve_beats_bins = false;
};

const exact_kernels& exact_kernels_for(dtype storage, unsigned simd);

}  // namespace sumscope
