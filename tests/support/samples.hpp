#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/array_buffer.hpp"
#include "base/philox.hpp"

namespace sumscope::test {

/// `numbers` rounded to `type`, `offset` elements past a 256-byte boundary and ending where the
/// allocation ends, so that AddressSanitizer sees any read past them.
inline array_buffer typed(const std::vector<double>& numbers, dtype type,
                          std::uint64_t offset = 0) {
  array_buffer buffer(type, numbers.size(), offset);
  with_type(type, [&]<class T>(T) {
    std::transform(numbers.begin(), numbers.end(), buffer.as<T>(), convert<T, double>);
  });
  return buffer;
}

/// Random signs and significands, with exponents spread evenly from `least` to `greatest`.
inline std::vector<double> spread(philox_sequence& random, std::size_t count, int least,
                                  int greatest) {
  std::vector<double> numbers(count);
  for (double& x : numbers) {
    const std::uint64_t bits = random.next();
    const int exponent = least + static_cast<int>(random.below(greatest - least + 1));
    // Below 1.99, so that rounding to a narrow type stays within the binade.
    const double significand = 1 + 0.99 * 0x1p-53 * static_cast<double>(bits >> 11);
    x = std::ldexp(bits % 2 == 0 ? significand : -significand, exponent);
  }
  return numbers;
}

/// Values whose sum depends on the order in every type, and does not overflow.
inline std::vector<double> order_sensitive(std::uint64_t seed, std::size_t count) {
  philox_sequence random(seed);
  return spread(random, count, -20, 4);
}

}  // namespace sumscope::test
