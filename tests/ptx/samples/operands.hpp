#pragma once

#include "base/philox.hpp"
#include "ptx/samples/samples.hpp"

namespace sumscope::ptx::samples {

/// Random bits, often cut short or given a top that is special in one of the formats.
inline std::uint64_t draw(philox_sequence& random) {
  constexpr std::uint64_t tops[] = {0x0000, 0x0001, 0x3300, 0x3880, 0x3c00, 0x3e60, 0x3f80, 0x3ff0,
                                    0x40ef, 0x477f, 0x4f00, 0x7bff, 0x7c00, 0x7f7f, 0x7f80, 0x7ff0};
  std::uint64_t bits = random.next();
  if (random.below(3) == 0) bits <<= random.below(64);
  if (random.below(3) == 0) bits >>= random.below(64);
  if (random.below(2) == 0) bits = (bits & 0x8000'ffff'ffff'ffff) | tops[random.below(16)] << 48;
  return random.below(4) == 0 ? -bits : bits;
}

/// Recordings from real cards hold the results for these, so they must not change.
inline std::vector<operands> draw_operands(std::size_t count) {
  philox_sequence random(1);
  std::vector<operands> cases(count);
  for (operands& x : cases) x = {draw(random), draw(random), draw(random)};
  return cases;
}

}  // namespace sumscope::ptx::samples
