// The loop of `exponent_bins`.
#pragma once

#include "number/long_accumulator.hpp"
#include "sum/exact_kernel.hpp"

namespace sumscope {

/// Signed sums of significands for each exponent field of f64.
struct bin_table {
  static constexpr int fields = 2048;
  /// A run of one exponent would wait on one bin, store after load, so terms take turns over
  /// copies. On Zen 3 such a run took 1.5 times a plain loop's time with two, and 0.8 with four.
  static constexpr std::size_t copies = 4;

  /// Subnormals weigh as the fractions of the lowest normal binade do.
  static constexpr int exponent_of(int field) {
    return format_of(dtype::f64).quantum_exponent() + std::max(field, 1) - 1;
  }

  std::int64_t bins[fields][copies];
};

/// Adds any doubles to their bins, and sets the exponent fields of `out`. What overflows a bin goes
/// to `carries`.
using bin_kernel = void (*)(const double* x, std::size_t count, bool from_memory, bin_table& table,
                            long_accumulator& carries, block_sum& out);

bin_kernel bin_kernel_for(unsigned simd);

}  // namespace sumscope
