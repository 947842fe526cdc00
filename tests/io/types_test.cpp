// Widening, --dtype and --convert.
#include <cmath>
#include <limits>
#include <numeric>

#include "base/philox.hpp"
#include "io/intake.hpp"
#include "io/reading.hpp"
#include "number/values.hpp"

namespace sumscope::test {
namespace {

template <class T>
reading read_raw(const std::vector<T>& x, const char* type, std::optional<dtype> convert = {}) {
  io::request wanted = asking(saved("x", bytes_of(x)), type, {}, convert);
  wanted.format = "raw";
  return read_both_ways(wanted);
}

/// Checks what was read against exact values, rounded by Boost.Multiprecision.
void expect_rounded_once(const read_array& got, const std::vector<rational>& exact) {
  std::vector<double> expected;
  std::uint64_t changed = 0;
  for (const rational& x : exact) {
    const double nearest = expected.emplace_back(x.round_to(got.info.type));
    changed += std::isinf(nearest) || rational::of(nearest) != x ? 1 : 0;
  }
  EXPECT_TRUE(same_values(got.data, expected));
  EXPECT_EQ(got.info.rounded, changed);
  ASSERT_EQ(got.info.source_sum.has_value(), changed != 0);
  EXPECT_TRUE(changed == 0 ||
              got.info.source_sum == std::accumulate(exact.begin(), exact.end(), rational()));
}

TEST(types, every_small_float_code_is_as_in_ml_dtypes) {
  const std::string path = sample("small_floats.npz");
  const reading expected = load(asking(path, "", {"*.expected"}));
  for (const std::string name :
       {"float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"}) {
    std::vector<double> values = expected[name + ".expected"].data;
    for (double& x : values) x = std::isnan(x) ? std::numeric_limits<double>::quiet_NaN() : x;
    // The tagged arrays beside it keep their own type.
    EXPECT_TRUE(same_values(read_both_ways(asking(path, name))["codes"].data, values)) << name;
  }
  const std::vector<std::uint8_t> pairs = {0x10, 0x32, 0x54, 0x76, 0x98, 0xba, 0xdc, 0xfe};
  EXPECT_TRUE(
      same_values(read_raw(pairs, "f4e2m1")["x"].data, expected["float4_e2m1fn.expected"].data));
}

/// Each value and its remainders must add up to the stored number.
template <class T>
void expect_nothing_lost(const std::vector<T>& x, const char* name,
                         const std::vector<rational>& exact) {
  io::request wanted;
  wanted.keep_remainders = true;
  const io::array got = io::take_array(x.data(), *io::find_element_type(name), {x.size()}, wanted);
  const io::remainders left = got.info.remainder ? *got.info.remainder : io::remainders();
  EXPECT_TRUE(left.complete);
  for (std::size_t i = 0; i < x.size(); ++i) {
    rational total = rational::of(got.data[i]);
    for (const std::vector<double>& part : left.parts) total = total + rational::of(part.at(i));
    ASSERT_TRUE(total == exact[i]) << name << " at " << i;
  }
}

template <class T>
void check_integers(const char* name) {
  SCOPED_TRACE(name);
  std::vector<T> x = {0, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
  // Through f64 this would round to a tie of f32, and then the wrong way.
  x.push_back(static_cast<T>((1ULL << 60) + (1ULL << 36) + 1));
  philox_sequence random(2);
  for (int i = 0; i < 300; ++i) x.push_back(static_cast<T>(random.next()) >> i % (8 * sizeof(T)));
  std::vector<rational> exact;
  exact.reserve(x.size());
  for (const T value : x) exact.push_back(rational::of_integer(value));
  const reading widened = read_raw(x, name);
  expect_rounded_once(widened["x"], exact);
  EXPECT_EQ(widened["x"].info.type, dtype::f64);
  EXPECT_TRUE(widened["x"].info.whole);
  expect_nothing_lost(x, name, exact);
  for (const dtype to : all_dtypes) expect_rounded_once(read_raw(x, name, to)["x"], exact);
}

TEST(types, integers_lose_nothing) {
  check_integers<std::int8_t>("i8");
  check_integers<std::uint8_t>("uint8");
  check_integers<std::int16_t>("i16");
  check_integers<std::uint16_t>("u16");
  check_integers<std::int32_t>("int32");
  check_integers<std::uint32_t>("u32");
  check_integers<std::int64_t>("i64");
  check_integers<std::uint64_t>("u64");

  const reading got = read_both_ways(asking(sample("i8_big.npy")));
  EXPECT_TRUE(got["i8_big"].info.source_sum == rational::of(1));
  EXPECT_EQ(got["i8_big"].info.rounded, 1U);
}

TEST(types, long_doubles_round_once) {
  philox_sequence random(3);
  std::vector<uint128> x87;
  std::vector<uint128> quad;
  std::vector<rational> x87_exact;
  std::vector<rational> quad_exact;
  for (int i = 0; i < 400; ++i) {
    const int reach = i < 10 ? 16382 : i < 100 ? 1100 : 20;
    const int exponent = static_cast<int>(random.below(2 * reach + 1)) - reach;
    const int sign = i % 2 == 0 ? 1 : -1;
    const uint128 top = (sign < 0 ? 0x8000 : 0) | (exponent + 16383);
    const uint128 fraction = (uint128{random.next()} << 64 | random.next()) << (i % 100) >> 16;
    const uint128 significand = uint128{1} << 112 | fraction;
    const uint128 padding = uint128{random.next()} << 80;
    x87.push_back(padding | top << 64 | significand >> 49);
    quad.push_back(top << 112 | fraction);
    x87_exact.push_back(rational::of_integer(sign * int128(significand >> 49), exponent - 63));
    quad_exact.push_back(rational::of_integer(sign * int128(significand), exponent - 112));
  }
  for (const dtype to : all_dtypes) {
    expect_rounded_once(read_raw(x87, "f80", to)["x"], x87_exact);
    expect_rounded_once(read_raw(quad, "f128", to)["x"], quad_exact);
  }
  // The first hundred reach beyond the range of f64.
  const auto in_range = [](const auto& all) { return std::vector(all.begin() + 100, all.end()); };
  expect_nothing_lost(in_range(x87), "f80", in_range(x87_exact));
  expect_nothing_lost(in_range(quad), "f128", in_range(quad_exact));
  const uint128 minus_infinity = uint128{0xffff8} << 60;
  EXPECT_TRUE(same_values(read_raw<uint128>({minus_infinity, minus_infinity + 1}, "f80")["x"].data,
                          {-infinity, std::numeric_limits<double>::quiet_NaN()}));
}

TEST(types, a_missing_code_is_the_nearest_long_double) {
  // binary128's 0.1, and the next number up.
  const uint128 tenth = uint128{0x3ffb999999999999} << 64 | 0x999999999999999a;
  const std::vector<uint128> x = {tenth, tenth + 1, tenth};
  io::request wanted;
  wanted.missing = {"0.1"};
  EXPECT_EQ(io::take_array(x.data(), *io::find_element_type("f128"), {3}, wanted).info.skipped, 2U);
}

TEST(types, long_doubles_from_arm_are_not_misread) {
  const uint128 one_and_a_half = uint128{0x3fff8} << 108;
  for (const uint128 bits : {one_and_a_half, one_and_a_half | uint128{1} << 70}) {
    const std::string path = saved("x.npy", npy("<f16", "1,", bytes_of<uint128>({bits})));
    EXPECT_TRUE(refused(asking(path), "--dtype f128"));
    EXPECT_NEAR(load(asking(path, "f128"))["x"].data.at(0), 1.5, 1e-12);
  }
}

TEST(types, convert_rounds_once_and_keeps_the_true_sum) {
  for (const char* from : {"f16", "bf16", "f32", "f64"}) {
    const std::string spec = "gen:wide,n=500";
    std::vector<rational> exact;
    for (const reading plain = load(asking(spec, from)); const double x : plain.arrays[0].data) {
      exact.push_back(rational::of(x));
    }
    for (const dtype to : all_dtypes) {
      const read_array got = read_both_ways(asking(spec, from, {}, to)).arrays.at(0);
      EXPECT_EQ(got.info.type, to);
      EXPECT_EQ(got.info.source_type, from);
      expect_rounded_once(got, exact);
    }
  }
}

TEST(types, convert_notes_what_leaves_the_range) {
  const reading got =
      read_raw<double>({65519, 65520, -1e9, -infinity, 1e-9, -0.0}, "f64", dtype::f16);
  EXPECT_TRUE(same_values(got["x"].data, {65504, infinity, -infinity, -infinity, 0, -0.0}));
  EXPECT_EQ(got["x"].info.rounded, 4U);
  EXPECT_TRUE(got["x"].info.source_sum == rational::of(131039 - 1e9) + rational::of(1e-9));
  EXPECT_TRUE(contains(got.notes, "2 of 6 f64 values overflowed to infinity in f16"));
  EXPECT_TRUE(contains(got.notes, "1 of 6 f64 values underflowed to zero"));
  EXPECT_EQ(read_raw<double>({}, "f64", dtype::f16)["x"].info.type, dtype::f16);
}

TEST(types, convert_applies_to_text_and_keeps_the_sum_as_typed) {
  io::request wanted = asking(saved("x.csv", "id,x\na,0.1\nb,0.5\n"), "", {}, dtype::f32);
  const read_array stored = read_both_ways(wanted)["x"];
  EXPECT_TRUE(same_values(stored.data, {0.1F, 0.5}));
  EXPECT_EQ(stored.info.rounded, 1U);
  EXPECT_TRUE(stored.info.source_sum == rational::of(0.1) + rational::of(0.5));
  wanted.sum_as_typed = true;
  EXPECT_TRUE(read_both_ways(wanted)["x"].info.source_sum == rational::of_integer(6, 0, -1));
}

TEST(types, dtype_declares_and_never_changes) {
  EXPECT_EQ(load(asking(sample("le_f4.npy"), "float32")).arrays.size(), 1U);
  EXPECT_TRUE(refused(asking(sample("le_f4.npy"), "f64"), "is f32, not f64"));
  EXPECT_TRUE(refused(asking(sample("u1.npy"), "f32"), "--convert f32"));
  EXPECT_TRUE(refused(asking(sample("bfloat16.npy")), "--dtype bf16"));
  EXPECT_TRUE(refused(asking(sample("bfloat16.npy"), "f32"), "f32 is another size"));
  EXPECT_TRUE(refused(asking(sample("v1.npy"), "f4"), "'f4' is not a type"));
  EXPECT_TRUE(refused(asking("gen:normal", "i32"), "a generator takes --dtype f16"));
  EXPECT_TRUE(refused(asking(saved("x.csv", "1\n"), "i32"), "text takes --dtype f16"));
}

}  // namespace
}  // namespace sumscope::test
