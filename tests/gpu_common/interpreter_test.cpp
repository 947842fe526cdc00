// What only the interpreter can show: the order of arrival, other cards, and failures.
#include <set>

#include "base/error.hpp"
#include "card/faulty_kernels.hpp"
#include "gpu_common/cases.hpp"
#include "model/gpu_orders.hpp"
#include "ptx/device_array.hpp"
#include "ptx/simulator.hpp"
#include "strategy/device_job.hpp"

namespace sumscope::test {
namespace {

// So that short inputs fill it. The tests that also run on a card get it too.
ptx::settings small_card() { return {.multiprocessors = 1, .l2_bytes = 1 << 16}; }

class start_on_small_card : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { ptx::reset(small_card()); }
};

[[maybe_unused]] const bool listening = [] {
  testing::UnitTest::GetInstance()->listeners().Append(new start_on_small_card);
  return true;
}();

template <class Action>
testing::AssertionResult refuses(Action action, std::string_view cause) {
  try {
    action();
  } catch (const error& e) {
    if (std::string_view(e.what()).find(cause) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << e.what();
  }
  return testing::AssertionFailure() << "accepted";
}

// Runs a race, and checks its result against the model's for the arrivals that were seen.
double replayed(const plan& p, values x, std::uint64_t seed) {
  ptx::settings chosen = small_card();
  chosen.seed = seed;
  chosen.log_atomics = true;
  ptx::reset(chosen);
  const double sum = run_once(p, x);

  const gpu_grid grid{p.at[condition::grid], static_cast<std::uint32_t>(p.at[condition::block])};
  const bool by_term = p.how.info().cuda == gpu::kernel::atomic;
  const std::vector<ptx::float_atomic> log = ptx::take_atomics();
  std::vector<std::uint64_t> arrivals;
  for (const ptx::float_atomic& seen : log) {
    // A 16-bit addition also adds −0 to the total's neighbour.
    if (seen.address != log.front().address) continue;
    arrivals.push_back(by_term ? seen.block * grid.threads + seen.thread : seen.block);
  }
  const auto replay = by_term ? replay_gpu_atomic : replay_gpu_block_atomic;
  EXPECT_TRUE(same_bits(sum, replay(x, p.types.accumulate, grid, arrivals)))
      << describe(p, x.count);
  const std::uint64_t busy = std::min(grid.blocks, (x.count + grid.threads - 1) / grid.threads);
  EXPECT_EQ(arrivals.size(), by_term ? x.count : busy) << describe(p, x.count);
  return sum;
}

TEST(races, equal_their_models_under_the_arrivals_seen) {
  std::uint64_t round = 0;
  for (const char* name : {"gpu-atomic", "gpu-block-atomic"}) {
    for (const char* shape : launch_shapes) {
      for (const dtype type : all_dtypes) {
        for (const std::size_t n : {1 + round % 70, 3000 + round}) {
          choices chosen = on_card(shape);
          chosen.at.set(condition::offset, ++round % 5);
          if (round % 3 == 0)
            chosen.accumulate = round % 9 == 0 ? dtype::f64 : default_accumulator(type);
          replayed(plan_of(name, type, chosen), typed(order_sensitive(round, n), type).view(),
                   round);
        }
      }
    }
  }
}

TEST(races, give_several_results_and_flush_subnormals) {
  philox_sequence random(81);
  const array_buffer plain = typed(order_sensitive(2, 4000), dtype::f32);
  const array_buffer tiny = typed(spread(random, 200, -130, -126), dtype::f32);
  for (const char* name : {"gpu-atomic", "gpu-block-atomic"}) {
    const plan p = plan_of(name, dtype::f32, on_card("grid=60,block=3"));
    std::set<double> results;
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      results.insert(replayed(p, plain.view(), seed));
      // Without flushing, sums of these would be exact.
      EXPECT_NE(replayed(p, tiny.view(), seed),
                run_once(plan_of("exact", dtype::f32, {}), tiny.view()));
    }
    EXPECT_GT(results.size(), 1U) << name;
  }
}

TEST(barrier, a_kernel_without_it_is_caught) {
  const ptx::device_array<float> x(std::vector(1000, 1.0F));
  const ptx::device_array<float> sums(2);
  ASSERT_EQ(
      launch_without_barrier({x.data(), dtype::f32, 1, 1000, sums.data(), dtype::f32, {2, 256}}),
      cudaSuccess);
  float first = 0;
  EXPECT_TRUE(refuses([&] { gpu::copy(&first, sums.data(), 4, gpu::direction::to_host); },
                      "CUDA failed while running a kernel"));
  EXPECT_NE(ptx::last_fault().find("barrier"), std::string::npos) << ptx::last_fault();
}

TEST(cub, equals_its_model_when_the_second_kernel_has_whole_tiles) {
  // 52 multiprocessors allow 2080 blocks, and a tile of doubles is 2048.
  ptx::reset({.multiprocessors = 52, .check_races = false});
  const array_buffer x = typed(order_sensitive(9, 2060 * 2048 + 5), dtype::f64);
  const plan p = plan_of("cub", dtype::f64, on_card());
  EXPECT_TRUE(same_bits(run_once(p, x.view()), p.make_model()->result(x.view())));
}

// ptxas gives CUB's f32 kernel 48 registers when it compiles PTX for sm_75 to run on sm_120.
TEST(conditions, cub_is_named_with_the_blocks_that_its_registers_allow) {
  ptx::reset({.multiprocessors = 14, .check_races = false, .registers = 48});
  const plan p = plan_of("cub", dtype::f32, on_card());
  EXPECT_EQ(p.how.text(),
            "cub:version=" + gpu::built_cub().version + ",arch=sm_90,blocks=5,blocks64=5");
  EXPECT_EQ(plan_of(p.how.text(), dtype::f32, {}).where, backend::cuda);
  EXPECT_EQ(plan_of("cub:arch=sm_90", dtype::f32, {}).where, backend::model);

  // More tiles than 5 x 5 x 14 blocks.
  const array_buffer x = typed(order_sensitive(2, std::size_t{400} * 4096), dtype::f32);
  const double got = run_once(p, x.view());
  EXPECT_TRUE(same_bits(got, p.make_model()->result(x.view())));
  choices simulated;
  simulated.at = conditions::parse("sms=14");
  EXPECT_NE(got, plan_of("cub:arch=sm_90", dtype::f32, simulated).make_model()->result(x.view()));
}

TEST(conditions, are_the_cards_own_unless_chosen) {
  ptx::reset({.multiprocessors = 108});
  const plan found = plan_of("cub", dtype::f32, {});
  EXPECT_EQ(found.where, backend::cuda);
  EXPECT_EQ(found.at.text(), "offset=0,sms=108");
  EXPECT_EQ(found.how.text(), "cub:version=" + gpu::built_cub().version + ",arch=sm_90");
  EXPECT_EQ(plan_of("cub:arch=sm_80", dtype::f32, {}).where, backend::cuda);

  const std::string other = gpu::built_cub().version == "3.2" ? "3.0" : "3.2";
  const std::array<std::string, 3> cases[] = {
      {"gpu-atomic", "sms=132", "has 108 multiprocessors, not 132"},
      {"cub:version=" + other, "", "not " + other},
      {"cub:arch=sm_86", "", "arch=sm_90, not as cub:"},
      {"cub:blocks=5", "", "arch=sm_90, not as cub:"},
      {"cub:arch=sm_100", "", "arch=sm_90, not as cub:"},
      {"allreduce-ring", "", "has no CUDA kernel"}};
  for (const auto& c : cases) {
    choices chosen = on_card(c[1]);
    EXPECT_TRUE(refuses([&] { plan_of(c[0], dtype::f32, chosen); }, c[2]));
    chosen.where.reset();
    EXPECT_EQ(plan_of(c[0], dtype::f32, chosen).where, backend::model) << c[0];
  }
}

TEST(failures, name_their_cause) {
  const array_buffer x = typed(std::vector(1 << 19, 1.0), dtype::f32);
  const auto sum = [&] {
    return run_once(plan_of("gpu-two-pass", dtype::f32, on_card()), x.view());
  };
  ptx::reset({.device = ptx::presence::no_driver});
  EXPECT_TRUE(refuses(sum, "no NVIDIA driver"));
  EXPECT_EQ(plan_of("cub", dtype::f32, {}).where, backend::model);
  ptx::reset({.device = ptx::presence::no_device});
  EXPECT_TRUE(refuses(sum, "finds no GPU"));
  ptx::reset({.memory_bytes = 1 << 20});
  EXPECT_TRUE(refuses(sum, "too little GPU memory: 2.0 MiB are needed, and 1.0 of 1.0 MiB"));
  // A failure leaves no error behind for CUB to find.
  EXPECT_EQ(run_once(plan_of("cub", dtype::f32, on_card()), x.view().part(0, 9)), 9);

  device_job too_wide({gpu::kernel::two_pass, {dtype::f32, dtype::f32}, {1, 2048}},
                      slices::whole(x.view().part(0, 9)));
  double result = 0;
  EXPECT_TRUE(refuses([&] { too_wide.run(&result); }, "grid=1 and block=2048"));
}

TEST(timing, has_no_transfers_and_no_invented_time) {
  const array_buffer x = typed(order_sensitive(1, 1000), dtype::f32);
  job work(plan_of("gpu-single-pass", dtype::f32, on_card()), slices::whole(x.view()));
  const std::uint64_t free_before = gpu::describe_card().free_bytes;
  EXPECT_FALSE(work.time(1));
  EXPECT_EQ(ptx::read_counters().launches, 2U);  // one to warm up
  EXPECT_GE(free_before - gpu::describe_card().free_bytes, 4U << 16);

  // More runs than copies, so the turns come round again.
  ptx::reset(small_card());
  EXPECT_FALSE(work.time(70));
  const ptx::counters counted = ptx::read_counters();
  EXPECT_EQ(counted.launches, 70U);
  EXPECT_EQ(counted.allocations, 0U);
  EXPECT_EQ(counted.synchronizations, 1U);  // for the last event
}

TEST(timing, covers_columns_only_where_the_kernel_reads_them_in_place) {
  const array_buffer x = typed(order_sensitive(1, 1000), dtype::f32);
  for (const auto& [name, timed] : {std::pair{"fixed", true}, {"exact", true}, {"cub", false}}) {
    job work(plan_of(name, dtype::f32, on_card()), {x.view(), 1, 200, 5});
    ptx::reset(small_card());
    work.time(1);
    EXPECT_EQ(ptx::read_counters().launches != 0, timed) << name;
  }
}

TEST(timing, runs_on_true_copies_at_the_same_offset) {
  const array_buffer x = typed(order_sensitive(1, 3000), dtype::f32);
  job work(plan_of("gpu-block-atomic", dtype::f32, on_card("grid=1,offset=3")),
           slices::whole(x.view()));
  const double sum = work.run()[0];
  ptx::settings logging = small_card();
  logging.log_atomics = true;
  ptx::reset(logging);
  work.time(30);
  const std::vector<ptx::float_atomic> log = ptx::take_atomics();
  EXPECT_EQ(log.size(), 31U);
  for (const ptx::float_atomic& seen : log) EXPECT_TRUE(same_bits(seen.operand, sum));
}

}  // namespace
}  // namespace sumscope::test
