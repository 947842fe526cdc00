#include <numeric>
#include <random>
#include <utility>

#include "io/generator.hpp"
#include "study/tolerance.hpp"
#include "support/bits.hpp"

namespace sumscope::study {
namespace {

constexpr arithmetic floats{dtype::f32, dtype::f32, ending::sum};

tolerances of(const std::vector<float>& x, arithmetic types = floats) {
  return find_tolerances(slices::whole(values::of(std::span(x))), types);
}

float halving(std::span<const float> x) {
  return x.size() == 1 ? x[0] : halving(x.first(x.size() / 2)) + halving(x.subspan(x.size() / 2));
}

float chain(std::span<const float> x) { return std::accumulate(x.begin(), x.end(), 0.0F); }

TEST(tolerance, passes_other_orders_and_catches_what_it_says) {
  const array_buffer data = io::generate("normal,n=3000", dtype::f32);
  std::vector<float> x(data.view().as<float>(), data.view().as<float>() + 3000);
  const tolerances all = of(x);
  ASSERT_EQ(all.found.size(), 4U);
  std::mt19937 random(1);  // NOLINT: the test must repeat
  for (const tolerance& t : all.found) {
    const auto order = t.shallow ? halving : chain;
    const auto is_large = [&](float term) { return std::abs(term) > t.catches_above; };
    const float good = order(x);
    double caught = 0;
    for (float& term : x) {
      const float kept = std::exchange(term, 0);
      caught += std::abs(order(x) - good) > t.absolute;
      term = kept;
    }
    EXPECT_LE(t.share, caught / 3000);
    EXPECT_GE(t.share, caught / 3000 - 0.01);
    for (int trial = 0; trial < 50; ++trial) {
      std::ranges::shuffle(x, random);
      EXPECT_LE(std::abs(order(x) - good), t.absolute);
      std::vector<float> faulty = x;
      faulty.erase(std::ranges::min_element(
          faulty, {}, [&](float term) { return is_large(term) ? std::abs(term) : 1e9F; }));
      EXPECT_GT(std::abs(order(faulty) - good), t.absolute);
    }
  }
}

TEST(tolerance, passes_other_shapes_where_all_the_terms_are_equal) {
  for (const float term : {0.1F, 0.0273F, 0.7F, 0.0419F, 0.93F}) {
    const std::vector<float> x(288, term);
    const double atol = of(x).found.at(2).absolute;
    for (const std::size_t leaf : {4, 8, 12, 16, 18, 24}) {
      const std::vector<float> leaves(x.size() / leaf, chain(std::span(x).first(leaf)));
      EXPECT_LE(std::abs(halving(leaves) - halving(x)), atol) << term << ' ' << leaf;
    }
  }
}

TEST(tolerance, is_twice_the_textbook_bound_rounded_up) {
  // 4096 ones: 2 · 38 · 2^-24 · 4096 = 0.01855, and 2 · 4095 · 2^-24 · 4096 = 1.9995.
  const std::vector<float> ones(4096, 1);
  const tolerances all = of(ones);
  EXPECT_EQ(all.height, 38U);
  EXPECT_EQ(all.found.at(0).absolute, 0.019);
  EXPECT_EQ(all.found.at(0).share, 1);
  EXPECT_EQ(all.found.at(1).absolute, 2);
  EXPECT_EQ(all.found.at(1).share, 0);
  EXPECT_EQ(all.found.at(3).absolute, 0.00049);  // no order errs, which leaves one ulp
  EXPECT_EQ(std::ranges::count(all.covered, "fixed"), 1);
  EXPECT_EQ(std::ranges::count(all.covered, "naive"), 0);

  // A mean adds its own rounding: 2 · (38 + 1) · 2^-24 = 4.65e-6.
  const tolerance mean = of(ones, {dtype::f32, dtype::f32, ending::mean}).found.at(0);
  EXPECT_EQ(mean.absolute, 4.7e-6);
  EXPECT_EQ(mean.catches_above, 0.039);
}

TEST(tolerance, is_absent_where_none_would_hold) {
  for (const std::vector<float>& x :
       {std::vector<float>{}, {1}, {1, NAN}, {3e38F, 3e38F, -3e38F, -2e38F}}) {
    const tolerances all = of(x);
    EXPECT_TRUE(all.found.empty());
    EXPECT_TRUE(all.missing);
  }
}

}  // namespace
}  // namespace sumscope::study
