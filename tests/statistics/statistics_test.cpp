// tests/cli/test_statistics.py holds `exact` and `reference` to Python's fractions. These tests
// hold every kernel to them, or to its model.
#include <sumscope/statistics.hpp>

#include <cfenv>
#include <limits>
#include <stdexcept>

#include "base/error.hpp"
#include "model/reference_products.hpp"
#include "operation/totals.hpp"
#include "strategy/job.hpp"
#include "study/tested_array.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

std::vector<std::string_view> statistics() {
  std::vector<std::string_view> names;
  for (const operation op : all_operations()) {
    if (op.is_statistic() && !op.is_matrix()) names.push_back(op.name());
  }
  return names;
}

choices choices_for(std::string_view name, std::optional<backend> where = {}) {
  const operation op = operation::parse(name).value();
  choices chosen;
  chosen.op = {op.info(), op.is_centred() ? 1U : 0U};
  chosen.where = where;
  return chosen;
}

std::vector<double> reduced(const plan& p, const slices& x, values with) {
  std::vector<double> results(x.count());
  reduce(p, x, with, results.data());
  return results;
}

void expect_reference_bits(values x, values y, execution how) {
  for (const dtype type : {x.type, dtype::f64}) {
    for (const std::string_view name : statistics()) {
      const operation op = choices_for(name).op;
      ASSERT_TRUE(
          same_bits(exact_statistic(op, x, y, type, how), reference_statistic(op, x, y, type)))
          << name;
    }
  }
}

TEST(exact_statistics, equal_the_reference_over_each_types_whole_range) {
  philox_sequence random(1);
  for (int trial = 0; trial < 160; ++trial) {
    const dtype type = all_dtypes[trial % 4];
    const format f = format_of(type);
    const std::size_t count = random.below(trial % 5 == 0 ? 5000 : 40);
    const auto draw = [&] {
      const int least = f.quantum_exponent() +
                        static_cast<int>(random.below(f.max_exponent() - f.quantum_exponent()));
      const int width = static_cast<int>(random.below(trial % 3 == 0 ? 2000 : 20));
      return typed(spread(random, count, least, std::min(least + width, f.max_exponent())), type);
    };
    const array_buffer x = draw();
    const array_buffer y = draw();
    SCOPED_TRACE(trial);
    for (const unsigned simd : simd_widths()) expect_reference_bits(x.view(), y.view(), {simd});
  }
}

TEST(exact_statistics, follow_ieee_for_zeros_and_values_that_are_not_finite) {
  using limits = std::numeric_limits<double>;
  const double odd[] = {0.0,
                        -0.0,
                        -1.0,
                        1e-200,
                        limits::max(),
                        limits::min(),
                        limits::infinity(),
                        limits::quiet_NaN()};
  for (const dtype type : {dtype::f32, dtype::f64}) {
    for (const double a : odd) {
      for (const double b : odd) {
        // Beside an overflowing product, which a NaN in the same lane must not hide.
        for (const double rest : {-0.0, 1e300}) {
          std::vector<double> left(19, rest);
          std::vector<double> right(19, std::abs(rest));
          left[9] = a;
          right[9] = b;
          for (const unsigned simd : simd_widths()) {
            expect_reference_bits(typed(left, type).view(), typed(right, type).view(), {simd});
          }
        }
      }
    }
  }
}

TEST(exact_statistics, ignore_threads_and_the_rounding_mode) {
  const array_buffer x = typed(order_sensitive(1, 200'001), dtype::f64);
  const array_buffer y = typed(order_sensitive(2, 200'001), dtype::f64);
  const std::span left(x.view().as<double>(), x.view().count);
  const std::span right(y.view().as<double>(), y.view().count);
  std::fesetround(FE_UPWARD);
  const double found[] = {exact_dot<double>(left, right, {.threads = 3}),
                          exact_var<double>(left, 0, {.threads = 3}), exact_std<float>(left, 2),
                          exact_norm<double>(left, {.threads = 3})};
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(same_bits(found[0], reference_dot(x.view(), y.view(), dtype::f64)));
  EXPECT_TRUE(same_bits(found[1], reference_variance(x.view(), 0, false, dtype::f64)));
  EXPECT_TRUE(same_bits(found[2], reference_variance(x.view(), 2, true, dtype::f32)));
  EXPECT_TRUE(
      same_bits(found[3], reference_statistic(choices_for("norm").op, x.view(), {}, dtype::f64)));
  EXPECT_THROW(exact_dot<double>(left, right.first(3)), std::invalid_argument);
}

TEST(statistics, kernels_equal_their_models_and_a_slice_equals_itself_alone) {
  for (const dtype type : {dtype::bf16, dtype::f32, dtype::f64}) {
    const array_buffer x = typed(order_sensitive(1, std::size_t{2} * 301 * 3), type);
    const array_buffer y = typed(order_sensitive(2, x.view().count), type);
    for (const strategy& how : strategy::all()) {
      if (how.info().cpu == nullptr) continue;
      for (const std::string_view op : statistics()) {
        choices chosen = choices_for(op, backend::cpu);
        chosen.at = conditions::parse("threads=2,offset=3,shuffle=5");
        const plan kernel = make_plan(how, type, chosen);
        plan model = kernel;
        model.where = backend::model;
        for (const slices& cut : {slices{x.view(), 2, 301, 3}, slices{x.view(), 6, 301, 1}}) {
          const std::vector<double> found = reduced(kernel, cut, y.view());
          std::vector<double> left;
          std::vector<double> right;
          for (std::uint64_t i = 0; i < cut.length; ++i) {
            left.push_back(x.view()[cut.start(4) + i * cut.inner]);
            right.push_back(y.view()[cut.start(4) + i * cut.inner]);
          }
          EXPECT_TRUE(same_bits(
              found[4], run_once(model, typed(left, type).view(), typed(right, type).view())))
              << how.text() << ' ' << op;
        }
      }
    }
  }
}

TEST(statistics, bounds_hold) {
  philox_sequence random(3);
  int bounded = 0;
  for (int trial = 0; trial < 16; ++trial) {
    const dtype type = all_dtypes[trial % 4];
    std::vector<double> numbers = spread(random, 2 + random.below(300), -3, 0);
    // A mean far from zero, and squares that underflow.
    const double shift = trial / 4 % 2 == 0 ? 0 : std::ldexp(1.0, format_of(type).precision - 5);
    const int scale = trial < 8 ? 0 : format_of(type).quantum_exponent() / 2;
    for (double& value : numbers) value = std::ldexp(value + shift, scale);
    const array_buffer x = typed(numbers, type);
    std::ranges::reverse(numbers);
    const array_buffer y = typed(numbers, type);
    for (const std::string_view op : statistics()) {
      choices chosen = choices_for(op, backend::model);
      if (trial % 3 == 0) chosen.round_to = dtype::bf16;
      const exact_number truth = true_result(chosen.op, x.view(), y.view());
      for (const strategy& how : strategy::all()) {
        const plan p = make_plan(how, type, chosen);
        const double value = run_once(p, x.view(), y.view());
        const std::optional<double> bound = bound_for(p, x.view(), y.view(), value);
        if (!bound) continue;
        ++bounded;
        EXPECT_LE((rational::of(value) - *truth.finite).abs(), rational::of(*bound))
            << how.text() << ' ' << op << " in trial " << trial;
      }
    }
  }
  EXPECT_GT(bounded, 600);
}

TEST(statistics, the_worst_slice_is_the_one_that_exact_arithmetic_finds) {
  const array_buffer x = typed(order_sensitive(1, 4000), dtype::f64);
  const array_buffer y = typed(order_sensitive(2, 4000), dtype::f64);
  for (const std::string_view op : statistics()) {
    study::tested_array tested({x.view(), 1, 40, 100}, choices_for(op).op, 0, y.view());
    for (const char* name : {"naive", "exact"}) {
      const study::result r =
          tested.evaluate(make_plan(strategy::parse(name), dtype::f64, choices_for(op)));
      for (std::uint64_t slice = 0; slice < 100; ++slice) {
        EXPECT_LE(deviation_of(r.values[slice], tested.truth(slice), dtype::f64).rank.size,
                  r.worst->error.rank.size);
      }
    }
  }
}

TEST(statistics, a_dot_product_refuses_factors_that_do_not_match) {
  const array_buffer x = typed({1, 2}, dtype::f32);
  const plan p = make_plan(strategy::parse("exact"), dtype::f32, choices_for("dot"));
  EXPECT_THROW(reduced(p, slices::whole(x.view()), {}), error);
  EXPECT_THROW(reduced(p, slices::whole(x.view()), typed({1, 2}, dtype::f64).view()), error);
  EXPECT_THROW(p.make_model(), error);
}

}  // namespace
}  // namespace sumscope::test
