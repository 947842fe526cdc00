#pragma once

#include "number/format.hpp"

namespace sumscope {

/// Where piece `index` starts when `count` items are cut into `pieces` consecutive pieces, the
/// first count % pieces of them one longer: the cut of an OpenMP static schedule.
SUMSCOPE_HOST_DEVICE constexpr std::uint64_t piece_start(std::uint64_t count, std::uint64_t pieces,
                                                         std::uint64_t index) {
  const std::uint64_t longer = count % pieces;
  return count / pieces * index + (index < longer ? index : longer);
}

SUMSCOPE_HOST_DEVICE constexpr std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

}  // namespace sumscope
