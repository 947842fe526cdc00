// The cases that the table of strategies gives rise to on this machine.
#pragma once

#include "cases.hpp"

namespace sumscope::bench {

enum class extent : std::uint8_t {
  /// Every kernel, type and size, and each condition varied alone for f32 at one size.
  standard,
  /// Every condition crossed with every other, at every type and size.
  full,
};

std::vector<bench_case> suite(extent wanted);

}  // namespace sumscope::bench
