// A seeded search for inputs whose error exceeds the bound.
#include "model/reference.hpp"
#include "strategy/job.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

struct verdict {
  bool holds = true;
  double tightness = 0;  // error over bound
};

verdict judge(const plan& p, values x) {
  const model_ptr m = p.make_model();
  const double value = m->result(x);
  const std::optional<double> bound = m->bound(x, value);
  if (!bound) return {};
  rational truth = reference_sum(x);
  if (p.types.end == ending::mean) truth = truth / rational::of_integer(x.count);
  const rational error = (rational::of(value) - truth).abs();
  return {error <= rational::of(*bound),
          *bound == 0 ? 0 : (error / rational::of(*bound)).round_to(dtype::f64)};
}

// Near a power of two, or near half a unit in its last place: where rounding errors are largest.
double awkward_value(philox_sequence& random, dtype type, int scale) {
  const int precision = format_of(type).precision;
  const double nudge = std::ldexp(static_cast<double>(random.below(13)) - 4, -precision);
  const int exponents[] = {0, -1, -2, -precision, -precision - 1, -precision - 2, -2 * precision};
  return std::ldexp(random.below(4) == 0 ? -1 - nudge : 1 + nudge,
                    scale + exponents[random.below(7)]);
}

// Hill climbing on error / bound. Returns the largest ratio that it reached.
double search(const plan& p, philox_sequence& random, int scale, int steps) {
  const dtype coarsest =
      holds(p.types.accumulate, p.storage) || random.below(2) == 0 ? p.storage : p.types.accumulate;
  std::vector<double> best(2 + random.below(12));
  for (double& x : best) x = awkward_value(random, coarsest, scale);
  double tightest = 0;
  for (int step = 0; step < steps; ++step) {
    std::vector<double> trial = best;
    trial[random.below(trial.size())] = awkward_value(random, coarsest, scale);
    const verdict v = judge(p, typed(trial, p.storage).view());
    EXPECT_TRUE(v.holds) << p.how.text() << " " << name_of(p.storage) << " in "
                         << name_of(p.types.accumulate) << ": " << testing::PrintToString(trial);
    if (v.tightness >= tightest) std::tie(best, tightest) = std::tuple(trial, v.tightness);
  }
  return tightest;
}

choices small_machine() {
  choices chosen;
  chosen.at = conditions::parse("simd=128,offset=1,threads=3,ranks=3,grid=2,block=3,run=1");
  chosen.where = backend::model;
  return chosen;
}

std::vector<strategy> strategies() {
  std::vector<strategy> all = strategy::all();
  for (const char* more : {"kahan:lanes=2", "neumaier:lanes=4", "pairwise:leaf=1"}) {
    all.push_back(strategy::parse(more));
  }
  return all;
}

TEST(bounds, hold_under_a_search_and_are_nearly_reached) {
  philox_sequence random(61);
  for (const strategy& how : strategies()) {
    double tightest = 0;
    for (const dtype type : all_dtypes) {
      tightest = std::max(tightest, search(make_plan(how, type, small_machine()), random, 0, 250));
    }
    EXPECT_GT(tightest, 0.3) << how.text();
  }
}

TEST(bounds, hold_for_all_types_and_means_at_both_ends_of_the_range) {
  philox_sequence random(62);
  for (const strategy& how : strategies()) {
    for (int round = 0; round < 48; ++round) {
      choices chosen = small_machine();
      const dtype storage = all_dtypes[round % 4];
      chosen.accumulate = all_dtypes[round / 4 % 4];
      chosen.round_to = all_dtypes[random.below(4)];
      chosen.op = random.below(2) == 0 ? ending::sum : ending::mean;
      const format f = format_of(random.below(2) == 0 ? storage : *chosen.accumulate);
      const int scales[] = {0, f.quantum_exponent() + f.precision, f.max_exponent() - 1};
      search(make_plan(how, storage, chosen), random, scales[round / 16], 12);
    }
  }
}

TEST(bounds, hold_on_long_inputs_with_biased_errors) {
  for (const strategy& how : strategies()) {
    for (const dtype type : {dtype::bf16, dtype::f32}) {
      choices chosen = small_machine();
      chosen.accumulate = type;
      const array_buffer x = typed(std::vector(30000, 0.1), type);
      EXPECT_TRUE(judge(make_plan(how, type, chosen), x.view()).holds) << how.text();
    }
  }
}

TEST(bounds, kahan_exceeds_the_textbook_bound_but_not_ours) {
  const std::vector<float> x = {0x1.000004p-25F, 0x1.000004p-1F, -0x1.fffff8p-26F, 0x1.00000ap+0F,
                                0x1.fffffep-2F};
  const plan kahan = make_plan(strategy::parse("kahan"), dtype::f32);
  double magnitudes = 0;
  double truth = 0;  // these five add exactly in a double
  for (const float term : x) {
    magnitudes += std::abs(term);
    truth += term;
  }
  EXPECT_GT(std::abs(run_once(kahan, values::of<float>(x)) - truth), 2.2 * 0x1p-24 * magnitudes);
  EXPECT_TRUE(judge(kahan, values::of<float>(x)).holds);
}

TEST(bounds, follow_the_height_of_the_tree) {
  const array_buffer x = typed(std::vector(8192, 1.0), dtype::f64);
  const std::pair<const char*, double> heights[] = {{"naive", 8191},
                                                    {"pairwise:leaf=1", 13},
                                                    {"fixed", 31 + 6 + 2},
                                                    {"threads-atomic", 2730 + 2}};
  for (const auto& [name, height] : heights) {
    const model_ptr m = make_plan(strategy::parse(name), dtype::f64, small_machine()).make_model();
    EXPECT_NEAR(*m->bound(x.view(), 8192) / (8192 * 0x1p-53), height, 1e-6) << name;
    EXPECT_FALSE(m->bound(x.view(), INFINITY));
  }
}

TEST(bounds, sorted_survives_partial_sums_that_overflow_together) {
  const array_buffer x = typed(std::vector<double>(100, 1e306), dtype::f64);
  const verdict found = judge(make_plan(strategy::parse("sorted"), dtype::f64, {}), x.view());
  EXPECT_TRUE(found.holds);
  EXPECT_GT(found.tightness, 0);
}

TEST(bounds, survive_magnitudes_that_overflow) {
  const std::vector<double> x = {1.5e308, -1.5e308, 1.5e308, -1e308};
  const model_ptr naive = make_plan(strategy::parse("naive"), dtype::f64).make_model();
  EXPECT_NEAR(naive->bound(values::of<double>(x), 5e307).value_or(0) / (3 * 0x1p-53 * 1e308), 5.5,
              1e-9);
}

}  // namespace
}  // namespace sumscope::test
