#include "number/rounding.hpp"

#include <cmath>

#include "base/philox.hpp"
#include "base/rational.hpp"
#include "support/bits.hpp"

namespace sumscope::test {
namespace {

double random_finite(philox_sequence& random, int max_exponent) {
  const int exponent = static_cast<int>(random.below(2 * max_exponent + 60)) - max_exponent - 60;
  // Few set bits make ties common.
  const std::uint64_t bits = random.next() & random.next() & (~0ULL << random.below(64));
  return std::ldexp(static_cast<double>(bits >> 11 | 1ULL << 52), exponent - 52) *
         (random.below(2) == 0 ? 1 : -1);
}

TEST(rounding, every_f16_widens_to_its_textbook_value_and_back) {
  for (std::uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const int field = bits >> 10;
    const double expected =
        field == 0 ? std::ldexp(bits, -24) : std::ldexp(1024 + bits % 1024, field - 25);
    ASSERT_TRUE(same_bits(widen(f16{bits}), expected));
    ASSERT_TRUE(same_bits(widen(f16{static_cast<std::uint16_t>(bits | 0x8000)}), -expected));
    ASSERT_TRUE(same_bits(to_double(bits, dtype::f16), expected));
    ASSERT_EQ(convert<f16>(expected).bits, bits);
  }
  EXPECT_TRUE(same_bits(widen(f16{0xfc00}), -INFINITY));
  EXPECT_TRUE(std::isnan(widen(f16{0x7c01})));
}

TEST(rounding, matches_the_hardware_for_f32_and_rationals_for_every_type) {
  philox_sequence random(1);
  for (int i = 0; i < 5000; ++i) {
    const double x = random_finite(random, 130);
    ASSERT_TRUE(same_bits(round_to(x, dtype::f32), static_cast<float>(x)));
    for (const dtype type : all_dtypes) {
      const double y = random_finite(random, std::min(format_of(type).max_exponent() + 2, 1023));
      if (y != 0) {
        ASSERT_TRUE(same_bits(round_to(y, type), rational::of(y).round_to(type)));
      }
    }
  }
}

TEST(rounding, rounds_once_on_the_way_to_16_bits) {
  EXPECT_TRUE(same_bits(round_to(1 + 0x1p-8 + 0x1p-40, dtype::bf16), 1 + 0x1p-7));
  EXPECT_TRUE(same_bits(round_to(65520 - 0x1p-24, dtype::f16), 65504));
  EXPECT_TRUE(same_bits(round_to(65520, dtype::f16), INFINITY));
  EXPECT_TRUE(same_bits(round_to(-0x1p-25, dtype::f16), -0.0));
  EXPECT_TRUE(same_bits(round_to(0x1.0000000000001p-25, dtype::f16), 0x1p-24));
}

TEST(rounding, division_matches_rationals) {
  philox_sequence random(2);
  for (int i = 0; i < 2000; ++i) {
    for (const dtype type : all_dtypes) {
      const double x = random_finite(random, format_of(type).max_exponent());
      const std::uint64_t n = random.next() >> random.below(64) | 1;
      if (x == 0) continue;
      ASSERT_TRUE(same_bits(divide(x, n, type),
                            (rational::of(x) / rational::of_integer(n)).round_to(type)));
    }
  }
  EXPECT_TRUE(std::isnan(divide(0, 0, dtype::f32)));
}

}  // namespace
}  // namespace sumscope::test
