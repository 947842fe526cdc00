// Two arrays with one layout, slice by slice.
#pragma once

#include <functional>

#include "number/values.hpp"
#include "sum/simd.hpp"

namespace sumscope {

/// As `for_each_slice`, with the same slice of `with` beside each. If `with` is empty, so are
/// those.
void for_each_pair(const slices& x, values with, std::uint64_t first, std::uint64_t last,
                   const std::function<void(std::uint64_t, values, values)>& use);

/// Writes `result_of` each pair. Threads share the slices if there are enough to go round, and
/// otherwise `result_of` is given them.
void map_pairs(const slices& x, values with, execution how, double* results,
               const std::function<double(values, values, execution)>& result_of);

}  // namespace sumscope
