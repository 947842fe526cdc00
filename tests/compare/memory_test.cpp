// Tensors in memory. Files are tested through the command line.
#include <gtest/gtest.h>

#include <numeric>

#include "base/error.hpp"
#include "compare/diff.hpp"
#include "compare/fingerprint.hpp"

namespace sumscope::compare {
namespace {

checkpoint_source holding(std::vector<tensor_view> views) {
  return checkpoint_source::of(std::move(views), "memory");
}

std::string digest_with(tensor_view w) {
  const std::int64_t step = 7;
  return fingerprint(holding({std::move(w), {"step", "int64", {}, {}, &step}})).digest;
}

TEST(memory, any_layout_has_the_digest_of_the_saved_file) {
  const std::string golden = "1dd5907e7614d53f";  // from tests/cli/digest_oracle.py
  const float packed[] = {1, 2, 3, 4};
  const float columns[] = {1, 3, 2, 4};
  const float backwards[] = {4, 0, 3, 2, 0, 1};
  const unsigned char big[] = {9,    0x3f, 0x80, 0, 0,    0x40, 0, 0, 0,
                               0x40, 0x40, 0,    0, 0x40, 0x80, 0, 0};
  EXPECT_EQ(digest_with({"w", "f32", {2, 2}, {}, packed}), golden);
  EXPECT_EQ(digest_with({"w", "float32", {2, 2}, {4, 8}, columns}), golden);
  EXPECT_EQ(digest_with({"w", "f32", {2, 2}, {-12, -8}, backwards + 5}), golden);
  EXPECT_EQ(digest_with({"w", "f32", {2, 2}, {}, big + 1, true}), golden);
  EXPECT_NE(digest_with({"w", "f32", {2, 2}, {}, columns}), golden);
}

TEST(memory, compound_and_paired_types) {
  const float rows[] = {1, 2, 5, 6};
  const float spaced[] = {1, 2, 3, 4, 5, 6};
  EXPECT_EQ(digest_with({"z", "c64", {2}, {}, rows}),
            digest_with({"z", "complex64", {2}, {16}, spaced}));
  const unsigned char pairs[] = {0x21, 0x43};
  EXPECT_EQ(digest_with({"q", "f4e2m1", {4}, {}, pairs}),
            digest_with({"q", "float4_e2m1fn_x2", {2}, {1}, pairs}));
  EXPECT_EQ(fingerprint(holding({{"q", "f4e2m1", {4}, {}, pairs}})).tensors[0].sum, "5");
  EXPECT_EQ(fingerprint(holding({{"e", "f32", {0, 3}, {12, 4}, nullptr}})).tensors[0].sum, "0");
  EXPECT_THROW(digest_with({"q", "f4e2m1", {3}, {}, pairs}), error);
  EXPECT_THROW(digest_with({"q", "quaternion", {1}, {}, rows}), error);
  EXPECT_THROW(digest_with({"q", "f32", {2, 2}, {4}, rows}), error);
}

TEST(memory, bf16_is_of_rounding_size_only_where_few_last_bits_flip) {
  std::vector<std::uint16_t> a(1000);
  std::iota(a.begin(), a.end(), 0x3c00);
  const auto moved_by = [&](int ulps, std::size_t every) {
    std::vector<std::uint16_t> b = a;
    for (std::size_t i = 0; i < b.size(); i += every) b[i] += ulps;
    return diff(holding({{"w", "bf16", {1000}, {}, a.data()}}),
                holding({{"w", "bfloat16", {1000}, {}, b.data()}}));
  };
  EXPECT_EQ(moved_by(0, 1).judged, verdict::identical);
  EXPECT_EQ(moved_by(2, 200).judged, verdict::rounding_sized);
  EXPECT_EQ(moved_by(2, 1).judged, verdict::inconclusive);
  EXPECT_EQ(moved_by(5, 10).apart.ulp_histogram, (std::vector<std::uint64_t>{0, 0, 0, 100}));
}

TEST(memory, other_values_count_in_diff_but_not_in_the_digest) {
  const double x = 1;
  checkpoint_source a = holding({{"x", "f64", {}, {}, &x}});
  checkpoint_source b = a;
  a.values = {{"epoch", "3"}, {"lr", "0.1"}};
  b.values = {{"lr", "0.1"}, {"epoch", "4"}};
  EXPECT_EQ(fingerprint(a).digest, fingerprint(b).digest);
  const diff_report done = diff(a, b);
  EXPECT_EQ(done.judged, verdict::inconclusive);
  ASSERT_EQ(done.values.size(), 1U);
  EXPECT_EQ(done.values[0].b, "4");
  EXPECT_EQ(diff(a, b, {{}, {"epoch"}}).judged, verdict::identical);
}

TEST(memory, long_work_can_be_cancelled) {
  struct impatient : progress {
    void report(std::string_view /*activity*/, double /*fraction*/) override { throw cancelled(); }
  } monitor;
  const float one = 1;
  const checkpoint_source endless = holding({{"x", "f32", {std::uint64_t{1} << 50}, {0}, &one}});
  EXPECT_THROW(fingerprint(endless, {}, monitor), cancelled);
  EXPECT_THROW(diff(endless, endless, {}, monitor), cancelled);
}

}  // namespace
}  // namespace sumscope::compare
