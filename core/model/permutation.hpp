// Seeded permutations, the same on every machine.
#pragma once

#include <vector>

#include "number/values.hpp"

namespace sumscope {

/// 0, ..., count − 1 in one of the orders in which as many racing threads can finish.
std::vector<std::uint32_t> arrival_order(std::uint32_t count, std::uint64_t run);

/// Permutes each slice of the array at `data`, laid out as `layout`, by the same permutation.
void shuffle_slices(void* data, const slices& layout, std::uint64_t seed);

}  // namespace sumscope
