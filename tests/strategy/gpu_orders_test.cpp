// The GPU models by themselves. tests/gpu_common holds them against the kernels.
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "model/reference.hpp"
#include "strategy/job.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

plan simulated(std::string_view name, dtype type, std::string_view at) {
  choices chosen;
  chosen.at = conditions::parse(at);
  chosen.where = backend::model;
  return make_plan(strategy::parse(name), type, chosen);
}

std::vector<double> outcomes(const plan& p, const slices& x, std::size_t count) {
  std::vector<std::uint64_t> runs(count);
  std::iota(runs.begin(), runs.end(), 0);
  return job(p, x).run_each(runs);
}

std::set<double> distinct(const plan& p, const std::vector<double>& numbers) {
  const std::vector<double> all = outcomes(p, slices::whole(typed(numbers, p.storage).view()), 300);
  return {all.begin(), all.end()};
}

TEST(gpu_orders, many_runs_at_once_equal_each_run_alone) {
  const array_buffer x = typed(order_sensitive(1, 6000), dtype::f32);
  const slices columns{x.view(), 1, 2000, 3};
  for (const char* name : {"gpu-atomic", "gpu-block-atomic", "threads-atomic", "gpu-two-pass"}) {
    plan p = simulated(name, dtype::f32, "grid=40,block=8,sms=1,threads=9");
    const std::vector<double> all = outcomes(p, columns, 10);
    for (std::uint64_t run = 0; run < 10; ++run) {
      p.at.set(condition::run, run);
      job alone(p, columns);
      EXPECT_TRUE(std::ranges::equal(alone.run(), std::span(all).subspan(3 * run, 3))) << name;
    }
  }
}

// 2^24 + 1 rounds to 2^24, so the sum tells whether the 1 came between the other two.
TEST(gpu_orders, a_block_waits_for_room_and_a_thread_keeps_its_order) {
  const std::set<double> either = {0, 1};
  const std::set<double> only_last = {1};
  EXPECT_EQ(distinct(simulated("gpu-atomic", dtype::f32, "grid=3,block=1"), {0x1p24, -0x1p24, 1}),
            either);
  // Thread 0 has all three.
  EXPECT_EQ(
      distinct(simulated("gpu-atomic", dtype::f32, "grid=2,block=1"), {0x1p24, 0, -0x1p24, 0, 1}),
      only_last);

  // Two blocks of 1024 fill a multiprocessor, so on one of those the third block starts only after
  // a large term has arrived. On two, the small terms of the last two blocks can meet first, and
  // count.
  std::vector<double> x(4096);
  const double large = 0x1p25;
  x[0] = large;
  x[1024] = large + 4;  // with x[0] it ties to 2·large, unless anything else has counted
  x[2048] = x[3072] = 1.5;
  for (const char* name : {"gpu-atomic", "gpu-block-atomic"}) {
    EXPECT_EQ(distinct(simulated(name, dtype::f32, "block=1024,sms=1"), x), std::set{2 * large});
    EXPECT_EQ(distinct(simulated(name, dtype::f32, "block=1024,sms=2"), x),
              (std::set{2 * large, 2 * large + 8}));
  }
}

TEST(gpu_orders, only_f32_atomics_flush_and_the_bound_allows_for_it) {
  const std::vector<double> subnormal(100, 0x1p-130);
  const std::vector<double> cancelling = {0x1.8p-126, -0x1p-126};
  for (const char* name : {"gpu-atomic", "gpu-block-atomic"}) {
    for (const std::vector<double>& numbers : {subnormal, cancelling}) {
      const array_buffer x = typed(numbers, dtype::f32);
      const model_ptr m = simulated(name, dtype::f32, "block=1").make_model();
      const double truth = reference_sum(x.view()).round_to(dtype::f64);
      EXPECT_TRUE(same_bits(m->result(x.view()), 0));
      EXPECT_GE(m->bound(x.view(), 0).value(), truth);
      EXPECT_EQ(m->audit(x.view())->swallowed, numbers.size());
      EXPECT_EQ(run_once(simulated(name, dtype::f64, "block=1"), typed(numbers, dtype::f64).view()),
                truth);
    }
  }
}

TEST(gpu_orders, empty_blocks_change_nothing) {
  const array_buffer x = typed(order_sensitive(4, 1000), dtype::f32);
  for (const char* name : {"gpu-atomic", "gpu-block-atomic", "gpu-two-pass", "gpu-kahan"}) {
    EXPECT_TRUE(
        same_bits(run_once(simulated(name, dtype::f32, "grid=2147483647,block=100"), x.view()),
                  run_once(simulated(name, dtype::f32, "grid=10,block=100"), x.view())));
  }
}

TEST(gpu_orders, cub_is_keyed_by_version_and_architecture) {
  const array_buffer x = typed(order_sensitive(3, 50'000), dtype::f64);
  const auto sum = [&](std::string_view name, std::string_view at) {
    return run_once(simulated(name, dtype::f64, at), x.view());
  };
  EXPECT_NE(sum("cub:version=3.0", "offset=2"), sum("cub:version=3.0", "offset=0"));
  EXPECT_EQ(sum("cub:version=3.2", "offset=2"), sum("cub:version=3.0", "offset=0"));
  EXPECT_EQ(sum("cub:arch=sm_100", "offset=1"), sum("cub:arch=100", "offset=0"));
  EXPECT_THROW(strategy::parse("cub:version=1.15"), error);
  EXPECT_THROW(strategy::parse("cub:arch=sm_35"), error);
}

TEST(gpu_orders, halves_round_at_each_addition_as_a_conversion_does) {
  philox_sequence random(5);
  for (const dtype type : {dtype::f16, dtype::bf16}) {
    const plan p = simulated("gpu-atomic", type, "grid=1,block=1");
    const model_ptr m = p.make_model();
    for (int trial = 0; trial < 50'000; ++trial) {
      // Near in magnitude, so that ties are common, and anywhere in the range.
      const std::uint64_t a = random.below(1 << 16);
      const std::uint64_t b = (a + random.below(4096)) % (1 << 15) + (random.below(2) << 15);
      const std::vector<double> pair = {to_double(a, type), to_double(b, type)};
      ASSERT_TRUE(
          same_bits(m->result(typed(pair, type).view()), round_to(0.0 + pair[0] + pair[1], type)));
    }
  }
}

}  // namespace
}  // namespace sumscope::test
