// Each model against its order written out by hand, and against values from public bug reports.
#include "strategy/job.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

plan modelled(const char* name, dtype type, const char* at = "",
              std::optional<dtype> accumulator = std::nullopt) {
  return make_plan(strategy::parse(name), type,
                   {accumulator, {}, ending::sum, conditions::parse(at), backend::model});
}

double sum_of(const std::vector<double>& numbers, const plan& p) {
  return run_once(p, typed(numbers, p.storage).view());
}

TEST(orders, trees_are_as_documented) {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const std::vector<double> x = order_sensitive(seed, 10);
    const auto [a, b, c, d, e, f, g, h, i, j] =
        std::array{x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8], x[9]};
    const std::tuple<const char*, const char*, double> cases[] = {
        {"naive", "", a + b + c + d + e + f + g + h + i + j},
        {"pairwise:leaf=1", "", ((a + b) + (c + (d + e))) + ((f + g) + (h + (i + j)))},
        {"pairwise:leaf=5", "", (((a + e) + c) + (b + d)) + (((f + j) + h) + (g + i))},
        {"simd:unroll=1", "simd=128,offset=1", a + ((b + d + f + h) + (c + e + g + i)) + j},
        {"simd:unroll=2", "simd=128,offset=0", ((a + e + i) + (c + g)) + ((b + f + j) + (d + h))},
        {"simd:unroll=2", "simd=0", (a + c + e + g + i) + (b + d + f + h + j)},
        {"simd:unroll=4", "simd=256,offset=5", (a + b + c) + ((d + f) + (e + g)) + h + i + j},
        {"threads-static", "threads=3", (a + b + c + d) + (e + f + g) + (h + i + j)},
        {"allreduce-ring", "ranks=5", (a + b) + (c + d) + (e + f) + (g + h) + (i + j)},
        {"allreduce-tree", "ranks=5", (((a + b) + (c + d)) + ((e + f) + (g + h))) + (i + j)},
        {"fixed", "", (((a + i) + e) + (c + g)) + (((b + j) + f) + (d + h))}};
    for (const auto& [name, at, expected] : cases) {
      ASSERT_TRUE(same_bits(sum_of(x, modelled(name, dtype::f64, at)), expected)) << name << at;
    }
  }
}

TEST(orders, one_lane_is_the_textbook_loop) {
  std::vector<double> x = order_sensitive(7, 3000);
  float kahan = 0;
  float c = 0;
  float neumaier = 0;
  float lost = 0;
  for (const double value : x) {
    const auto term = static_cast<float>(value);
    const float y = term - c;
    const float t = kahan + y;
    c = (t - kahan) - y;
    kahan = t;
    const float s = neumaier + term;
    lost += std::abs(neumaier) >= std::abs(term) ? (neumaier - s) + term : (term - s) + neumaier;
    neumaier = s;
  }
  EXPECT_TRUE(same_bits(sum_of(x, modelled("kahan", dtype::f32)), kahan));
  EXPECT_TRUE(same_bits(sum_of(x, modelled("neumaier", dtype::f32)), neumaier + lost));

  const double got = sum_of(x, modelled("sorted", dtype::f64));
  std::sort(x.begin(), x.end(), [](double p, double q) { return std::abs(p) < std::abs(q); });
  double sorted = 0;
  for (const double term : x) sorted += term;
  EXPECT_TRUE(same_bits(got, sorted));
}

TEST(orders, compensation_keeps_infinities_and_small_terms) {
  for (const char* name : {"kahan", "neumaier", "kahan:lanes=4", "neumaier:lanes=4"}) {
    EXPECT_TRUE(same_bits(sum_of({INFINITY, 10}, modelled(name, dtype::f64)), INFINITY)) << name;
    EXPECT_TRUE(same_bits(sum_of({INFINITY, -INFINITY}, modelled(name, dtype::f64)), NAN)) << name;
  }
  EXPECT_TRUE(same_bits(sum_of({1, 1e100, 1, -1e100}, modelled("neumaier", dtype::f64)), 2));
  EXPECT_TRUE(same_bits(sum_of({1, 1e100, 1, -1e100}, modelled("kahan", dtype::f64)), 0));
}

TEST(orders, narrow_accumulators_stall_and_say_where) {
  const array_buffer ones = typed(std::vector(6000, 1.0), dtype::f16);
  const plan narrow = modelled("naive", dtype::f16, "", dtype::f16);
  EXPECT_TRUE(same_bits(run_once(narrow, ones.view()), 2048));
  EXPECT_TRUE(same_bits(run_once(modelled("naive", dtype::f16), ones.view()), 6000));
  const losses found = *narrow.make_model()->audit(ones.view());
  EXPECT_EQ(found.swallowed, 3952U);
  EXPECT_EQ(found.stall_terms, 3952U);
  EXPECT_EQ(found.stall_index, 2048U);
  EXPECT_TRUE(same_bits(found.stall_value, 2048));

  std::vector<double> steps(8, 0x1p-11);
  steps.front() = 1;
  EXPECT_TRUE(same_bits(sum_of(steps, narrow), 1));
  std::swap(steps.front(), steps.back());
  EXPECT_TRUE(same_bits(sum_of(steps, narrow), 1.00390625));

  const std::vector<double> large = {1, 1.5e308, 1.5e308, -1.5e308};
  EXPECT_EQ(
      modelled("naive", dtype::f64).make_model()->audit(values::of<double>(large))->overflow_index,
      2U);
}

TEST(orders, a_ring_is_a_chain_in_the_wire_type) {
  const std::vector<double> x(512, 1.0);
  EXPECT_TRUE(same_bits(sum_of(x, modelled("allreduce-ring", dtype::bf16, "ranks=512")), 256));
  EXPECT_TRUE(same_bits(sum_of(x, modelled("allreduce-tree", dtype::bf16, "ranks=512")), 512));
}

}  // namespace
}  // namespace sumscope::test
