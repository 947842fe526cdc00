#include <fstream>
#include <sumscope/sum.hpp>

#include "model/reference.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

// Written from the layout in docs/library.md with Python's integers, for −1.5, 2^-1074 and −2^1000.
std::vector<std::byte> stored_sample() {
  std::ifstream file("tests/sum/accumulator_v1.bin", std::ios::binary);
  const std::vector<char> text(std::istreambuf_iterator<char>(file), {});
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

TEST(accumulator, version_1_is_written_and_read_whole) {
  exact_accumulator total;
  total.add(-1.5F);
  total.add(std::vector<double>{0x1p-1074, -0x1p1000});
  EXPECT_EQ(total.serialize(), stored_sample());

  exact_accumulator restored = exact_accumulator::deserialize(stored_sample());
  EXPECT_EQ(restored.count(), 3U);
  restored.add(0x1p1000);
  restored.add(f16{0x3e00});
  EXPECT_TRUE(same_bits(restored.round<double>(), 0x1p-1074));
}

TEST(accumulator, the_stored_form_holds_exact_products) {
  std::vector<std::byte> bytes = stored_sample();
  bytes[16 + 3] = std::byte{0x10};    // 2^-2148
  bytes[16 + 535] = std::byte{0x80};  // 2^2111, as from 2^63 of the largest products
  const exact_accumulator restored = exact_accumulator::deserialize(bytes);
  EXPECT_EQ(restored.serialize(), bytes);
  EXPECT_TRUE(same_bits(restored.round<double>(), -HUGE_VAL));
}

TEST(accumulator, damaged_bytes_are_refused) {
  const auto with_byte = [](std::size_t index, int value) {
    std::vector<std::byte> bytes = stored_sample();
    bytes.resize(std::max(bytes.size(), index + 1));
    bytes[index] = static_cast<std::byte>(value);
    return bytes;
  };
  // The magic, the version, an unknown flag, digits beside a NaN, no terms, a byte too many,
  // nothing.
  for (const auto& bytes : {with_byte(0, 0), with_byte(4, 2), with_byte(7, 1), with_byte(6, 1),
                            with_byte(8, 0), with_byte(552, 0), std::vector<std::byte>()}) {
    EXPECT_THROW(exact_accumulator::deserialize(bytes), std::invalid_argument);
  }
}

TEST(accumulator, any_split_gives_the_same_bytes_and_the_reference_mean) {
  philox_sequence random(31);
  for (int round = 0; round < 40; ++round) {
    std::vector<double> x =
        spread(random, 1 + random.below(5000), -1074 + 26 * round, 1000 - 24 * round);
    if (round % 4 == 0) x[random.below(x.size())] = round % 8 == 0 ? NAN : -HUGE_VAL;
    exact_accumulator backwards;
    std::for_each(x.rbegin(), x.rend(), [&](double term) { backwards.add(term); });
    exact_accumulator merged;
    for (std::span<const double> rest = x; !rest.empty();) {
      const std::size_t taken = random.below(rest.size() + 1);
      exact_accumulator part;
      part.add(rest.first(taken));
      merged.merge(exact_accumulator::deserialize(part.serialize()));
      rest = rest.subspan(taken);
    }
    ASSERT_EQ(merged.serialize(), backwards.serialize());
    ASSERT_TRUE(same_bits(
        merged.mean<double>(),
        reference_model({dtype::f64, dtype::f64, ending::mean})->result(values::of<double>(x))));
  }
}

TEST(accumulator, carries_through_2_to_the_63_terms) {
  for (const double term :
       {0x1.fffffffffffffp+0, -0x1.fffffffffffffp+1023, 0x1.fffffffffffffp-1003}) {
    exact_accumulator total;
    total.add(term);
    for (int doublings = 1; doublings <= 63; ++doublings) {
      total.merge(total);
      ASSERT_TRUE(same_bits(total.round<double>(), std::ldexp(term, doublings)));
      ASSERT_TRUE(same_bits(total.mean<double>(), term));
    }
  }
}

}  // namespace
}  // namespace sumscope::test
