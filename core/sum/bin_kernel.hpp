// The loops of `exponent_bins`. Its table has a row for each exponent field of f64, and a row has
// a few copies of a signed sum of significands.
#pragma once

#include "number/long_accumulator.hpp"
#include "sum/exact_kernel.hpp"

namespace sumscope {

inline constexpr int bin_rows = 2048;
/// A run of one exponent would wait on one bin, store after load, so terms take turns over copies.
/// On such data Zen 3 took 1.5 times a plain loop's time with two, and 0.8 with four.
inline constexpr std::size_t bin_copies = 4;

struct bin_kernels {
  /// Adds any doubles to their bins, and sets the exponent fields of `out`. What overflows a bin
  /// goes to `carries`.
  void (*add)(const double* x, std::size_t count, bool from_memory, std::int64_t* table,
              long_accumulator& carries, block_sum& out);
  /// Adds the rows in [begin, end) to `total`.
  void (*gather)(const std::int64_t* table, int begin, int end, long_accumulator& total);
};

const bin_kernels& bin_kernels_for(unsigned simd);

}  // namespace sumscope
