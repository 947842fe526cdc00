#include <cmath>
#include <cstdio>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "base/philox.hpp"
#include "base/rational.hpp"
#include "base/text.hpp"
#include "support/bits.hpp"

namespace sumscope::test {
namespace {

TEST(rational, decimal_text_matches_printf) {
  philox_sequence random(3);
  for (int i = 0; i < 2000; ++i) {
    const int range = i % 2 == 0 ? 40 : 1000;
    const double x = std::ldexp(static_cast<double>(random.next() >> random.below(64) | 1),
                                static_cast<int>(random.below(range)) - range);
    const int digits = 1 + static_cast<int>(random.below(25));
    char expected[64];
    std::snprintf(expected, sizeof expected, "%.*g", digits, -x);
    ASSERT_EQ(rational::of(-x).decimal(digits), expected);
  }
}

TEST(rational, decimals_are_exact) {
  const rational typed = rational::of_digits("025392", 0, -4) + rational::of_integer(4608, 0, -4);
  EXPECT_TRUE(typed == rational::of(3));
  EXPECT_TRUE(same_bits(rational::of_integer(-1, 0, -1).round_to(dtype::f64), -0.1));
  EXPECT_TRUE(same_bits(rational::of_integer(3, 0, -1).round_up(), std::nextafter(0.3, 1)));
  EXPECT_TRUE(rational::of_integer(1, 0, -1) < rational::of(0.1));
}

// The known-answer vectors that the authors publish with Random123.
TEST(philox, matches_the_published_vectors) {
  EXPECT_EQ(philox(0, 0), (std::array<std::uint64_t, 2>{0xe169c58d6627e8d5, 0x9b00dbd8bc57ac4c}));
  EXPECT_EQ(philox(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e),
            (std::array<std::uint64_t, 2>{0x94fdccebd16cfe09, 0x24126ea15001e420}));
}

TEST(number_text, writes_values) {
  EXPECT_EQ(shortest_text(0.1F, dtype::f32), "0.1");
  EXPECT_EQ(shortest_text(1824, dtype::bf16), "1824");
  EXPECT_EQ(shortest_text(20000000, dtype::f32), "20000000");
  EXPECT_EQ(shortest_text(9999999, dtype::f32), "9999999");
  EXPECT_EQ(shortest_text(0x1p24, dtype::f32), "16777216");
  EXPECT_EQ(shortest_text(1e16F, dtype::f32), "1e+16");
  EXPECT_EQ(shortest_text(-HUGE_VAL, dtype::f32), "-inf");
  EXPECT_EQ(shortest_text(-0x1p27, dtype::f32), "-1.3421773e+08");
  EXPECT_EQ(shortest_text(-NAN, dtype::f64), "nan");
  EXPECT_EQ(hex_text(0x1.8d3738p+2), "0x1.8d3738p+2");
  EXPECT_EQ(hex_text(-0x1p-1074), "-0x1p-1074");
  EXPECT_EQ(hex_text(-0.0), "-0x0p+0");
}

TEST(number_text, reads_counts) {
  EXPECT_EQ(parse_count("1e6"), 1000000U);
  EXPECT_EQ(parse_count("2.50e1"), 25U);
  EXPECT_EQ(parse_count("2^33"), 8589934592U);
  EXPECT_EQ(parse_count("18446744073709551615"), ~0ULL);
  for (const char* bad : {"", "-1", "1.5", "1.25e1", "2^64", "1e20", "3x", "e", "1e"}) {
    EXPECT_FALSE(parse_count(bad)) << bad;
  }
}

TEST(text, printable_keeps_letters_and_escapes_controls) {
  EXPECT_EQ(printable("é温😀 a\n\x1b[2J\xff\xc2\x9b"), "é温😀 a\\n\\x1b[2J\\xff\\u009b");
}

TEST(text, settings_reject_repeats_and_bare_words) {
  EXPECT_EQ(parse_settings("a=1, b = 2", "--at")[1].value, "2");
  EXPECT_THROW(parse_settings("a=1,a=2", "--at"), error);
  EXPECT_THROW(parse_settings("a", "--at"), error);
}

TEST(array_buffer, starts_at_the_offset) {
  array_buffer buffer(dtype::f32, 10, 3);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.data()) % 256, 12U);
  EXPECT_THROW(array_buffer(dtype::f64, 1ULL << 62), error);
}

}  // namespace
}  // namespace sumscope::test
