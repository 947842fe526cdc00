// The loop of `exponent_bins`. Its table has a bin for each sign and exponent field, which holds a
// sum of significands, and there are a few copies of the table.
#pragma once

#include "number/long_accumulator.hpp"
#include "sum/exact_kernel.hpp"

namespace sumscope {

/// A run of one exponent would wait on one bin, store after load, so terms take turns over copies.
/// On such data Zen 3 took 1.6 times a plain loop's time with one, 0.9 with two and 0.7 with four.
inline constexpr std::size_t bin_copies = 4;

/// From one copy to the next. The extra line keeps a bin's copies in different cache sets.
constexpr std::size_t bin_pitch(dtype type) {
  return (std::size_t{2} << format_of(type).exponent_bits) + 8;
}

/// Adds floats or doubles to their bins, each with an implicit bit whether or not it has one, and
/// sets the exponent fields of `out`. What overflows a bin goes to `carries`.
using bin_kernel = void (*)(const void* x, std::size_t count, bool from_memory,
                            std::uint64_t* table, long_accumulator& carries, block_sum& out);

bin_kernel bin_kernel_for(dtype type, unsigned simd);

}  // namespace sumscope
