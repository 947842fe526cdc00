#include "study/trace.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <fstream>

#include "base/error.hpp"
#include "base/philox.hpp"
#include "strategy/job.hpp"
#include "strategy/product_job.hpp"
#include "study/step_bits.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::study {
namespace {

rational total_of(const traced& node) {
  return rational::of(node.sum) + rational::of(node.correction);
}

plan simulated(const strategy& how, dtype storage, std::optional<dtype> accumulate) {
  choices chosen;
  chosen.accumulate = accumulate;
  chosen.at = conditions::parse("threads=3,offset=1,grid=3,block=64");
  chosen.where = backend::model;
  return make_plan(how, storage, chosen);
}

TEST(trace, every_term_is_added_once_and_the_errors_add_up) {
  const std::pair<dtype, dtype> types[] = {
      {dtype::f32, dtype::f32}, {dtype::f64, dtype::f64}, {dtype::f32, dtype::bf16}};
  int trees = 0;
  for (const auto& [storage, accumulator] : types) {
    const array_buffer data = test::typed(test::order_sensitive(7, 333), storage);
    const values x = data.view();
    rational truth;
    for (std::uint64_t i = 0; i < x.count; ++i) truth = truth + rational::of(x[i]);
    for (const strategy& how : strategy::all()) {
      SCOPED_TRACE(how.text());
      const plan p = simulated(how, storage, accumulator);
      const addition_tree tree = trace_tree({p, x});
      if (!tree.root) continue;
      ++trees;
      std::vector<int> uses(x.count + tree.steps.size());
      rational made;
      for (std::size_t i = 0; i < tree.steps.size(); ++i) {
        const auto& [left, right, result] = tree.steps[i];
        const rational error = total_of(result) - total_of(left) - total_of(right);
        EXPECT_TRUE(test::same_bits(tree.errors[i] + 0.0, error.round_to(dtype::f64) + 0.0));
        made = made + error;
        for (const traced& operand : {left, right}) {
          if (operand.node != traced::no_node) ++uses[operand.node];
        }
      }
      ++uses[tree.root->node];
      EXPECT_EQ(std::ranges::count(uses, 1), std::ssize(uses));
      EXPECT_TRUE(test::same_bits(tree.root->sum, run_once(p, x)));
      EXPECT_EQ(made, rational::of(tree.root->sum) - truth);
    }
  }
  EXPECT_GT(trees, 50);
}

TEST(trace, the_running_error_of_a_loop_is_that_of_its_prefixes) {
  const std::vector<float> x(1000, 0.1F);
  const auto curve =
      running_error({simulated(strategy::parse("naive"), dtype::f32, {}), values::of(std::span(x))},
                    10)
          .curve;
  ASSERT_EQ(curve.size(), 10);
  float sum = 0;
  for (int i = 1; i <= 1000; ++i) {
    sum += 0.1F;
    if (i % 100 != 0) continue;
    EXPECT_EQ(curve[i / 100 - 1].terms, i);
    EXPECT_TRUE(test::same_bits(curve[i / 100 - 1].error, sum - i * double{0.1F}));
  }
}

TEST(trace, only_the_step_that_overflows_is_blamed) {
  const std::vector<double> x{1.5e308, 1.5e308, -1.5e308, -1e308};
  const addition_tree tree =
      trace_tree({simulated(strategy::parse("naive"), dtype::f64, {}), values::of(std::span(x))});
  EXPECT_EQ(tree.errors, (std::vector<double>{HUGE_VAL, 0, 0}));
}

// The operands are whole numbers, so the bits below a place are those of a remainder.
TEST(trace, the_bits_lost_are_those_below_the_last_place) {
  philox_sequence random(1);
  int lossy = 0;
  for (int i = 0; i < 2000; ++i) {
    std::uint64_t terms[2];
    for (std::uint64_t& term : terms) {
      term = random.below(1 << 24) | 1;
      term <<= random.below(28);
    }
    const float sum = static_cast<float>(terms[0]) + static_cast<float>(terms[1]);
    const auto whole = static_cast<std::uint64_t>(sum);
    const std::uint64_t exact = terms[0] + terms[1];
    const int last = static_cast<int>(std::bit_width(exact)) - 24;
    const std::uint64_t unit = std::uint64_t{1} << std::max(last, 0);
    const double sign = i % 2 == 0 ? 1 : -1;
    const rounding done{"", sign * static_cast<double>(terms[0]),
                        sign * static_cast<double>(terms[1]), sign * sum};
    const rounding_loss loss = loss_in(done, dtype::f32);
    EXPECT_EQ(loss.last_place, last);
    EXPECT_EQ(loss.swallowed, whole == terms[0] || whole == terms[1]);
    EXPECT_EQ(loss.tied_with, 2 * (exact % unit) == unit
                                  ? std::optional(sign * static_cast<double>(2 * exact - whole))
                                  : std::nullopt);
    std::uint64_t read = 0;
    for (const bool bit : bits_at(done.exact(), {60, 0})) read = 2 * read + (bit ? 1 : 0);
    EXPECT_EQ(read, exact);
    lossy += loss.swallowed ? 1 : 0;
  }
  EXPECT_GT(lossy, 10);
}

TEST(trace, a_wider_term_keeps_its_low_places) {
  EXPECT_EQ(places_of(1 + 0x1p-30 + 0x1p-52, dtype::f16).value().lowest, -52);
  EXPECT_EQ(places_of(1, dtype::f16).value().lowest, -10);
  EXPECT_FALSE(places_of(0, dtype::f16));
}

TEST(trace, the_roundings_that_are_not_made_up_for_are_a_steps_error) {
  // Long enough for JAX to compensate.
  const array_buffer data = test::typed(test::order_sensitive(7, 4500), dtype::f32);
  for (const strategy& how : strategy::all()) {
    const addition_tree tree = trace_tree({simulated(how, dtype::f32, {}), data.view()});
    for (const trace_step& step : tree.steps) {
      const std::vector<rounding> all = roundings_in(step, tree.accumulator);
      rational made = all.empty() ? -rational::of(step.left.correction) : rational();
      for (const rounding& done : all) {
        // Kahan's d is subtracted from the correction.
        if (!done.is_compensated)
          made = made + (done.name.starts_with("d ") ? -done.error() : done.error());
      }
      ASSERT_EQ(made, total_of(step.result) - total_of(step.left) - total_of(step.right))
          << tree.label;
    }
  }
}

TEST(trace, the_roundings_of_a_product_add_up_to_its_error) {
  int trees = 0;
  for (const dtype type : {dtype::f32, dtype::f64, dtype::bf16}) {
    const array_buffer x = test::typed(test::order_sensitive(3, 41), type);
    const array_buffer y = test::typed(test::order_sensitive(4, 41), type);
    rational truth;
    for (std::uint64_t i = 0; i < 41; ++i)
      truth = truth + rational::of(x.view()[i]) * rational::of(y.view()[i]);
    operation op = operation::parse("dot").value();
    if (type == dtype::f64) op.set_biased();
    for (const strategy& how : product_variants(op, type)) {
      SCOPED_TRACE(how.text());
      const plan p = make_plan(how, type, {{}, {}, op, {}, backend::model});
      const addition_tree tree = trace_tree({p, x.view(), y.view()});
      EXPECT_EQ(tree.truth.finite, truth);
      ASSERT_EQ(tree.root.has_value(), !narrows(p) && how.info().name != "tf32");
      if (!tree.root) continue;
      ++trees;
      rational made;
      for (const trace_step& step : tree.steps)
        made = made + roundings_in(step, tree.accumulator).at(0).error();
      EXPECT_TRUE(test::same_bits(tree.root->sum, run_once(p, x.view(), y.view())));
      EXPECT_EQ(made, rational::of(tree.root->sum) - truth);
    }
  }
  EXPECT_GT(trees, 20);
}

TEST(trace, a_variance_adds_its_squares) {
  const std::vector<float> x{1, 2, 6};
  const plan p = make_plan(strategy::parse("naive"), dtype::f32,
                           {{}, {}, operation::parse("var").value(), {}, {}});
  const addition_tree tree = trace_tree({p, values::of(std::span(x))});
  ASSERT_EQ(tree.steps.size(), 2);
  EXPECT_TRUE(test::same_bits(tree.steps[1].left.sum, 5.0));
  EXPECT_TRUE(test::same_bits(tree.steps[1].right.sum, 9.0));
  EXPECT_TRUE(test::same_bits(tree.value, double{14 / 3.0F}));
}

TEST(trace, any_stretch_of_a_long_sum_can_be_had) {
  const std::vector<f16> ones(3000, convert<f16>(1.0));
  const values x = values::of(std::span(ones));
  const plan loop = simulated(strategy::parse("naive"), dtype::f16, dtype::f16);
  const error_history history = running_error({loop, x}, 10);
  EXPECT_EQ(history.steps, 2999);
  EXPECT_EQ(history.first_lost, 2047);
  const addition_tree part = part_around(trace_steps({loop, x}, 2000, 100), 2047, 3);
  ASSERT_EQ(part.steps.size(), 3);
  EXPECT_TRUE(test::same_bits(part.steps[0].left.sum, 2047.0));
  EXPECT_EQ(part.errors, (std::vector<double>{0, -1, -1}));
}

tree_file tree_with(std::string_view count, std::string_view additions) {
  const std::string path =
      testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name();
  std::ofstream(path)
      << R"({"schema": 1, "kind": "tree", "label": "f", "dtype": "f32", "accumulate": "f32", "count": )"
      << count << R"(, "additions": )" << additions << "}";
  return read_tree_file(path);
}

TEST(trace, a_probed_tree_is_replayed) {
  const std::vector<float> x{1, 0x1p-24F, 0x1p-24F, 0};
  const values terms = values::of(std::span(x));
  EXPECT_TRUE(test::same_bits(trace_tree(tree_with("3", "[[0, 1], [3, 2]]"), terms).value, 1));
  EXPECT_TRUE(
      test::same_bits(trace_tree(tree_with("3", "[[2, 1], [0, 3]]"), terms).value, 1 + 0x1p-23));
  EXPECT_THROW(trace_tree(tree_with("3", "[[0, 1], [3, 2]]"), terms.part(0, 2)), error);
}

TEST(trace, what_is_not_one_tree_is_refused) {
  for (const char* additions : {"[[0, 1]]", "[[0, 1], [1, 2]]", "[[0, 4], [1, 2]]", "[[0, 1], [3]]",
                                "[[0, -1], [3, 2]]", "7", "[[0, 1], [3, 2]"}) {
    EXPECT_THROW(tree_with("3", additions), error) << additions;
  }
  EXPECT_THROW(tree_with("18446744073709551615", "[]"), error);
}

}  // namespace
}  // namespace sumscope::study
