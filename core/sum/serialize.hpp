// The stored form of an exact accumulator. docs/library.md gives the layout.
#pragma once

#include <span>
#include <vector>

#include "number/long_accumulator.hpp"

namespace sumscope {

std::vector<std::byte> to_bytes(const long_accumulator& total);

/// Throws `std::invalid_argument`.
long_accumulator from_bytes(std::span<const std::byte> bytes);

}  // namespace sumscope
