#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace sumscope {

/// The coordinates of the element numbered `index` in C order.
std::vector<std::uint64_t> coordinates(std::uint64_t index, std::span<const std::uint64_t> shape);

/// `100x384`, or `scalar`.
std::string shape_text(std::span<const std::uint64_t> shape);

/// As NumPy indexes it: `[3, 17]`.
std::string element_text(std::uint64_t index, std::span<const std::uint64_t> shape);

}  // namespace sumscope
