// Exact sums on SIMD and threads.
#pragma once

#include "number/long_accumulator.hpp"
#include "number/values.hpp"
#include "sum/simd.hpp"

namespace sumscope {

void exact_add(long_accumulator& total, values x, execution how = {});

/// The bits, in `type`, of the sum or the mean rounded once.
std::uint64_t exact_bits(values x, dtype type, ending end, execution how = {});

/// The same for each slice.
void exact_results(const slices& x, dtype type, ending end, execution how, double* results);

}  // namespace sumscope
