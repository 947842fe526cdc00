#pragma once

#include <gtest/gtest.h>

#include "base/number_text.hpp"

namespace sumscope::test {

/// Floats are compared by bits: -0 is not +0, and a NaN equals only the same NaN.
inline testing::AssertionResult same_bits(double actual, double expected) {
  if (bits_of(actual) == bits_of(expected)) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "got " << hex_text(actual) << ", expected " << hex_text(expected);
}

}  // namespace sumscope::test
