#include "base/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sumscope {

std::vector<std::uint64_t> coordinates(std::uint64_t index, std::span<const std::uint64_t> shape) {
  std::vector<std::uint64_t> found(shape.size());
  for (std::size_t i = shape.size(); i-- > 0 && index != 0; index /= shape[i]) {
    found[i] = index % shape[i];
  }
  return found;
}

std::string shape_text(std::span<const std::uint64_t> shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

std::string element_text(std::uint64_t index, std::span<const std::uint64_t> shape) {
  return fmt::format("[{}]", fmt::join(coordinates(index, shape), ", "));
}

}  // namespace sumscope
