#include <fmt/format.h>

#include <cfenv>
#include <cmath>
#include <cstdlib>

#include "base/error.hpp"
#include "base/philox.hpp"
#include "io/text/words.hpp"
#include "support/bits.hpp"
#include "text/reading.hpp"

namespace sumscope::test {
namespace {

std::string options_for(dtype type) { return fmt::format("dtype={} typed", name_of(type)); }

double value_of(std::string_view text, dtype type) {
  return read_text(text, options_for(type)).arrays.at(0).data[0];
}

TEST(number, decimals_round_once_in_any_rounding_mode_and_sum_exactly) {
  philox_sequence random(11);
  for (const dtype type : all_dtypes) {
    const format f = format_of(type);
    const int top = f.max_exponent() * 3 / 10;
    const int bottom = f.quantum_exponent() * 3 / 10 - 3;
    std::string text;
    std::vector<double> expected;
    rational sum;
    for (int i = 0; i < 1500; ++i) {
      std::string digits;
      for (auto n = 1 + random.below(i % 4 == 0 ? 45 : 18); n > 0; --n) {
        digits += static_cast<char>('0' + random.below(10));
      }
      const int length = static_cast<int>(digits.size());
      const int point = static_cast<int>(random.below(digits.size() + 1));
      const int scale =
          i % 2 == 0 ? std::min(point, top) : bottom + static_cast<int>(random.below(top - bottom));
      const rational magnitude = rational::of_digits(digits, 0, scale - length);
      const bool negative = random.below(2) == 0;
      text += fmt::format("{}{}.{}", negative ? "-" : "", digits.substr(0, point),
                          digits.substr(point));
      text += scale == point ? "\n" : fmt::format("{}{}\n", "eEeD"[random.below(4)], scale - point);
      expected.push_back(negative ? -magnitude.round_to(type) : magnitude.round_to(type));
      sum = negative ? sum - magnitude : sum + magnitude;
    }
    for (const int mode : {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
      std::fesetround(mode);
      const io::array got = read_text(text, options_for(type)).arrays.at(0);
      std::fesetround(FE_TONEAREST);
      ASSERT_EQ(got.data.count, expected.size());
      for (std::size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(same_bits(got.data[i], expected[i])) << name_of(type) << " line " << i + 1;
      }
      EXPECT_TRUE(got.info.source_sum == sum);
    }
  }
}

TEST(number, short_decimals_of_every_length_match_the_c_library) {
  philox_sequence random(14);
  // Each side of 2^53, and decimals whose nearest double is a tie between two floats.
  std::vector<std::string> cells = {"9007.199254740991",    "9007.199254740993",
                                    "9999999.999999999999", "8388607.75",
                                    "4194304.250000001",    "4194304.749999999"};
  for (int i = 0; i < 3000; ++i) {
    const auto low = static_cast<float>(random.below(1 << 23) + (1 << 22)) / 4096;
    cells.push_back(fmt::format("{:.12f}", (double{low} + std::nextafter(low, INFINITY)) / 2));
  }
  for (int i = 0; i < 9 * 16 * 8; ++i) {
    std::string& cell = cells.emplace_back(i % 5 == 0 ? "-" : "");
    const int whole = 1 + i % 9;
    for (int k = 0; k < whole + i / 9 % 16; ++k) {
      if (k == whole) cell += '.';
      cell += "0123456789009"[random.below(13)];
    }
  }
  std::string text;
  for (const std::string& cell : cells) text += cell + (random.below(4) == 0 ? "\n" : "\r\n");
  for (const dtype type : {dtype::f32, dtype::f64}) {
    const io::array got = read_text(text, options_for(type)).arrays.at(0);
    ASSERT_EQ(got.data.count, cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const char* const cell = cells[i].c_str();
      ASSERT_TRUE(same_bits(got.data[i], type == dtype::f32 ? std::strtof(cell, nullptr)
                                                            : std::strtod(cell, nullptr)))
          << cell;
    }
  }
}

TEST(word, finds_the_end_of_the_digits_and_a_character_beside_every_byte) {
  for (int byte = 0; byte < 256; ++byte) {
    for (int at = 0; at < io::text::word::size; ++at) {
      std::string text = "90817263";
      text[at] = static_cast<char>(byte);
      const io::text::word eight(text.data());
      EXPECT_EQ(eight.leading_digits(),
                std::min<int>(8, (text + ' ').find_first_not_of("0123456789")));
      EXPECT_EQ(eight.find('\r'), byte == '\r' ? at : 8);
      EXPECT_EQ(eight.number(at), std::stoull('0' + text.substr(0, at)));
    }
  }
}

TEST(number, ties_of_the_16_bit_types_are_broken_by_distant_digits) {
  for (const dtype type : {dtype::f16, dtype::bf16}) {
    std::string text;
    std::vector<double> expected;
    for (std::uint64_t bits = 0; bits + 1 < format_of(type).infinity(); bits += 37) {
      const double low = to_double(bits, type);
      const double high = to_double(bits + 1, type);
      const rational tie = rational::of((low + high) / 2);
      const rational nudge = tie * rational::of_integer(1, 0, bits % 2 == 0 ? -30 : -150);
      for (const rational& x : {tie - nudge, tie, tie + nudge}) text += x.decimal(300) + '\n';
      expected.insert(expected.end(), {low, bits % 2 == 0 ? low : high, high});
    }
    const io::array got = read_text(text, options_for(type)).arrays.at(0);
    ASSERT_EQ(got.data.count, expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      ASSERT_TRUE(same_bits(got.data[i], expected[i])) << name_of(type) << " line " << i + 1;
    }
  }
  EXPECT_TRUE(same_bits(value_of("1.00000005960464478", dtype::f32), 1 + 0x1p-23));
  EXPECT_TRUE(same_bits(value_of("65519.99999999999999999", dtype::f16), 65504));
}

TEST(number, hex_floats_match_the_c_library) {
  philox_sequence random(12);
  std::string text;
  std::vector<double> expected;
  rational sum;
  for (int i = 0; i < 500; ++i) {
    const std::uint64_t high = random.next() >> (1 + random.below(63));
    const std::uint64_t low = i % 2 == 0 ? random.next() : random.below(2);
    const int twos = static_cast<int>(random.below(2000)) - 1100;
    const std::string cell = fmt::format("-0x{:X}.{:016x}p{}", high, low, twos);
    text += cell + '\n';
    const rational magnitude = rational::of_integer(int128{high} << 64 | low, twos - 64);
    expected.push_back(std::strtod(cell.c_str(), nullptr));
    sum = sum - magnitude;
  }
  const io::array got = read_text(text, "typed").arrays.at(0);
  ASSERT_EQ(got.data.count, expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i)
    ASSERT_TRUE(same_bits(got.data[i], expected[i]));
  EXPECT_TRUE(got.info.source_sum == sum);
  EXPECT_TRUE(same_bits(value_of("0x1.0020000000000000001p0", dtype::f16), 1 + 0x1p-10));
}

TEST(number, overflow_is_an_error_and_underflow_a_note) {
  EXPECT_THROW(value_of("65520", dtype::f16), error);
  EXPECT_THROW(value_of("3.4e38", dtype::bf16), error);
  EXPECT_THROW(value_of("-3.5e38", dtype::f32), error);
  EXPECT_THROW(value_of("1e999999999999999999999", dtype::f64), error);
  EXPECT_THROW(value_of("0x1p1024", dtype::f64), error);
  EXPECT_THROW(read_text("1", "dtype=i32"), error);

  const reading tiny = read_text("-1e-50\n0.0\n0e999999999\n", "dtype=f32 typed");
  EXPECT_TRUE(same_bits(tiny.arrays.at(0).data[0], -0.0));
  EXPECT_EQ(tiny.notes, "Too small for the type, and read as 0: '-1e-50' (line 1, column 1).\n");
  EXPECT_TRUE(tiny.arrays[0].info.source_sum == rational::of_integer(-1, 0, -50));

  const reading absurd = read_text("1\n1e-999999999\n0x1p-999999999\ninf\n", "typed");
  EXPECT_TRUE(absurd.arrays.at(0).info.source_sum == rational::of(1));
  EXPECT_NE(absurd.notes.find("leaves out digits"), std::string::npos);
}

TEST(number, the_sum_as_typed_is_not_that_of_the_doubles) {
  const io::array got = read_text("2,5392;0,4608;\u22123,0", "typed").arrays.at(0);
  EXPECT_EQ(got.info.source_sum->sign(), 0);
  EXPECT_FALSE(read_text("1").arrays.at(0).info.source_sum.has_value());
}

}  // namespace
}  // namespace sumscope::test
