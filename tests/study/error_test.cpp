#include <algorithm>
#include <cmath>
#include <limits>

#include "base/exact_number.hpp"
#include "io/generator.hpp"
#include "model/reference.hpp"
#include "study/tested_array.hpp"
#include "sum/gather.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::study {
namespace {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double most = std::numeric_limits<double>::max();

exact_number power_of_two(int exponent) { return {rational::of_integer(1, exponent)}; }

TEST(truth, equals_the_reference_over_the_whole_range) {
  for (const dtype type : all_dtypes) {
    for (const char* spec : {"wide,n=3000", "normal,n=1", "constant,value=-3,n=100"}) {
      const array_buffer x = io::generate(spec, type);
      const rational sum = reference_sum(x.view());
      EXPECT_TRUE(true_result(x.view()).finite == sum) << spec;
      EXPECT_TRUE(true_result(x.view(), ending::mean).finite ==
                  sum / rational::of_integer(x.view().count))
          << spec;
    }
  }
}

TEST(deviation, follows_the_rules_at_the_edges) {
  using enum severity::grade;
  const struct {
    double value;
    exact_number truth;
    dtype type;
    const char* error;
    std::optional<double> ulps;
    bool correct;
    severity::grade kind;
  } cases[] = {
      // The spacing is taken at the truth, not at the value.
      {1 - 0x1p-24, exact_number::of(1), dtype::f32, "-5.96e-08", -0.5, false, ulps},
      {1, exact_number::of(1 - 0x1p-24), dtype::f32, "5.96e-08", 1, false, ulps},
      {1824, exact_number::of(1828), dtype::bf16, "-4", -0.5, true, ulps},
      {0, power_of_two(-26), dtype::f16, "-1.49e-08", -0.25, true, ulps},
      {0, exact_number::of(0), dtype::f32, "0", {}, true, ulps},
      {3, exact_number::of(0), dtype::f32, "3", {}, false, missed_zero},
      {1e300, power_of_two(-1074), dtype::f64, "1e+300", most, false, ulps},
      {-most, exact_number::of(most), dtype::f64, "-3.6e+308", -0x1p54 + 2, false, ulps},
      {2048, exact_number::of(2048 + 64000), dtype::f16, "-6.4e+04", -2000, false, ulps},
      {inf, power_of_two(16), dtype::f16, "inf", {}, true, ulps},
      {inf, exact_number::of(1), dtype::f32, "inf", {}, false, not_finite},
      {nan, exact_number::of(1), dtype::f32, "nan", {}, false, not_finite},
      {inf, exact_number::of(inf), dtype::f32, "0", {}, true, ulps},
      {nan, exact_number::of(nan), dtype::f32, "0", {}, true, ulps},
      {nan, exact_number::of(inf), dtype::f32, "nan", {}, false, not_finite},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(hex_text(c.value) + " against " + c.truth.text(5));
    const deviation found = deviation_of(c.value, c.truth, c.type);
    EXPECT_EQ(found.absolute.text(3), c.error);
    EXPECT_EQ(found.ulps, c.ulps);
    EXPECT_EQ(found.correctly_rounded, c.correct);
    EXPECT_EQ(found.rank.kind, c.kind);
  }
}

// The estimates must pick the slices that rationals would.
TEST(subject, ranks_slices_as_rationals_do) {
  const std::pair<const char*, dtype> inputs[] = {
      {"normal,n=1200", dtype::f32},
      {"wide,n=1200,range=40", dtype::f64},
      {"sparse,n=1200,density=0.1", dtype::bf16},
      {"uniform,n=1200,low=-4e307,high=8e307", dtype::f64},
      {"normal,n=1200,sigma=1e-321", dtype::f64}};
  for (const auto& [spec, type] : inputs) {
    const array_buffer data = io::generate(spec, type);
    for (const operation op : {ending::sum, ending::mean}) {
      const slices x{data.view(), 10, 12, 10};
      tested_array tested(x, op);
      for (const char* name : {"naive", "allreduce-tree", "exact"}) {
        SCOPED_TRACE(std::string(spec) + ' ' + name + ' ' + std::string(op.name()));
        choices chosen;
        chosen.op = op;
        const result r = tested.evaluate(make_plan(strategy::parse(name), type, chosen));
        std::vector<severity> ranks;
        for_each_slice(x, 0, x.count(), [&](std::uint64_t slice, values terms) {
          const exact_number truth{sum_or_mean(reference_sum(terms), terms.count, op.end())};
          ranks.push_back(deviation_of(r.values[slice], truth, r.what.types.round_to).rank);
        });
        std::ranges::sort(ranks);
        for (const auto& [found, expected] : {std::pair(r.worst->error.rank, ranks.back()),
                                              std::pair(r.typical->error.rank, ranks[49])}) {
          EXPECT_EQ(found.kind, expected.kind);
          EXPECT_NEAR(found.size, expected.size, 1e-9 * expected.size);
        }
      }
    }
  }
}

// Two doubles hold some of these running sums, and not those after the outlier.
TEST(subject, knows_each_prefix_and_window) {
  std::vector<double> numbers = test::order_sensitive(5, 120);
  numbers[0] = -0.0;
  numbers[4] = -numbers[2];
  numbers[81] = 1e60;
  numbers[91] = -1e60;
  const slices x{values::of(std::span<const double>(numbers)), 1, 60, 2};
  std::vector<operation> ops = {operation::parse("cumsum").value(), {}, ending::mean};
  for (const std::size_t i : {1, 2}) ops[i].set_window(3);
  for (const operation& op : ops) {
    const tested_array tested(x, op);
    for (std::uint64_t i = 0; i < tested.count(); ++i) {
      rational truth;
      for (std::uint64_t k = op.window() == 0 ? i % 2 : i; k <= i + (op.window() == 0 ? 0 : 4);
           k += 2)
        truth = truth + rational::of(numbers[k]);
      if (op.end() == ending::mean) truth = truth / rational::of_integer(3);
      if (truth.sign() == 0) continue;
      const double right = truth.round_to(dtype::f64);
      EXPECT_TRUE(test::same_bits(tested.nearest(i, dtype::f64), right)) << i;
      if (op.end() == ending::sum) {
        EXPECT_TRUE(test::same_bits(tested.gap(i, right, dtype::f64),
                                    (truth - rational::of(right)).abs().round_to(dtype::f64)))
            << i;
      }
    }
  }
  EXPECT_TRUE(test::same_bits(tested_array(x, ops[0]).nearest(0, dtype::f64), -0.0));
}

TEST(figures, a_bound_is_never_rounded_down) {
  const std::pair<double, const char*> cases[] = {
      {0, "0"},           {0.25, "0.25"}, {0.251, "0.26"},    {99.5, "100"},
      {47600.1, "48000"}, {1, "1"},       {5e-324, "5e-324"}, {most, "1.8e+308"}};
  for (const auto& [bound, text] : cases) EXPECT_EQ(bound_figure(bound), text);
}

}  // namespace
}  // namespace sumscope::study
