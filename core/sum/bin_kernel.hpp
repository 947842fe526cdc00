// The loops of `exponent_bins`. Its table has a row for each exponent field of f64, and a row has
// a few copies of a signed sum of significands.
#pragma once

#include "number/long_accumulator.hpp"
#include "sum/exact_kernel.hpp"

namespace sumscope {

inline constexpr int bin_rows = 2048;

struct bin_kernels {
  /// A run of one exponent would wait on one bin, store after load, so terms take turns over
  /// copies.
  std::size_t copies;
  /// Adds any doubles to their bins, and sets the exponent fields of `out`. What overflows a bin
  /// goes to `carries`.
  void (*add)(const double* x, std::size_t count, bool from_memory, std::int64_t* table,
              long_accumulator& carries, block_sum& out);
  /// Adds the rows in [begin, end) to `total`.
  void (*gather)(const std::int64_t* table, int begin, int end, long_accumulator& total);
};

/// The kernels that suit a sum of `count` terms in all.
const bin_kernels& bin_kernels_for(unsigned simd, std::uint64_t count);

}  // namespace sumscope
