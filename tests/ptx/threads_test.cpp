#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "base/philox.hpp"
#include "ptx/device_array.hpp"
#include "ptx/samples/samples.hpp"
#include "ptx/simulator.hpp"
#include "support/bits.hpp"

namespace sumscope::ptx {
namespace {

using samples::mistake;
using test::same_bits;

testing::AssertionResult fault_mentions(const std::string& text) {
  if (last_fault().find(text) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << text << "' in: " << last_fault();
}

TEST(faults, each_is_trapped_and_placed) {
  const struct {
    mistake which;
    cudaError_t code;
    const char* text;
  } cases[] = {
      {mistake::global_overrun, cudaErrorIllegalAddress, "offset 64 of a global allocation of 64"},
      {mistake::global_underrun, cudaErrorIllegalAddress, "offset -1 of a global allocation"},
      {mistake::global_misaligned, cudaErrorMisalignedAddress, "write of 16 bytes at offset 8"},
      {mistake::shared_overrun, cudaErrorIllegalAddress, "offset 13 of the shared variable"},
      {mistake::dynamic_overrun, cudaErrorIllegalAddress, "offset 16 of the shared variable"},
      {mistake::shared_misaligned, cudaErrorMisalignedAddress, "offset 2 of the shared variable"},
      {mistake::local_overrun, cudaErrorIllegalAddress, "offset 7 of the local variable"},
      {mistake::unknown_opcode, cudaErrorIllegalInstruction, "unknown opcode 'pmevent'"},
      {mistake::unknown_modifier, cudaErrorIllegalInstruction, "unknown modifier '.sat' for 'add'"},
      {mistake::outside_member_mask, cudaErrorIllegalInstruction, "not in its member mask"},
      {mistake::shuffle_against_barrier, cudaErrorLaunchFailure, "deadlock: threads in the member"},
      {mistake::split_barrier, cudaErrorLaunchFailure, "deadlock: threads of one warp"},
      {mistake::endless_spin, cudaErrorLaunchFailure, "deadlock: every running warp polls"},
      {mistake::missing_warp_barrier, cudaErrorLaunchFailure, "an access by thread 36"},
      {mistake::trap, cudaErrorLaunchFailure, ": trap;"},
      {mistake::assertion, cudaErrorAssert, "which != mistake::assertion"},
  };
  reset();
  const device_array<char> bytes(64);
  for (const auto& c : cases) {
    reset();
    EXPECT_EQ(run(samples::make_mistake, 1, 64, 16, c.which, bytes.data(), 1), c.code) << c.text;
    for (const char* text : {c.text, "block 0, thread 37", "make_mistake", "PTX line"}) {
      EXPECT_TRUE(fault_mentions(text));
    }
    EXPECT_EQ(cudaGetLastError(), c.code);
    EXPECT_EQ(cudaMemset(bytes.data(), 0, 1), c.code);
  }
  reset();
  EXPECT_EQ(run(samples::make_mistake, 1, 64, 16, mistake::none, bytes.data(), 1), cudaSuccess);
  EXPECT_EQ(last_fault(), "");
}

TEST(faults, freed_and_host_memory_are_out_of_bounds) {
  reset();
  unsigned* freed = device_array<unsigned>(1).data();
  EXPECT_EQ(run(samples::tree_sum, 1, 1, 0, freed, 0), cudaErrorIllegalAddress);
  EXPECT_TRUE(fault_mentions("freed"));
  reset();
  unsigned on_host = 0;
  EXPECT_EQ(run(samples::tree_sum, 1, 1, 0, &on_host, 0), cudaErrorIllegalAddress);
  EXPECT_TRUE(fault_mentions("not device memory"));
}

TEST(barriers, hold_for_any_block_size) {
  for (const unsigned threads : {1U, 2U, 31U, 32U, 33U, 100U, 257U, 1023U, 1024U}) {
    reset({.seed = threads, .multiprocessors = 1});
    const device_array<unsigned> sums(40);
    ASSERT_EQ(run(samples::tree_sum, 40, threads, 0, sums.data(), 0), cudaSuccess);
    EXPECT_EQ(sums.read(), std::vector(40, threads * (threads + 1) / 2));
  }
}

TEST(barriers, any_one_removed_is_caught) {
  for (unsigned skipped = 1; skipped <= 512; skipped *= 2) {
    reset({.seed = skipped});
    const device_array<unsigned> sums(1);
    EXPECT_EQ(run(samples::tree_sum, 1, 1024, 0, sums.data(), skipped), cudaErrorLaunchFailure);
    EXPECT_TRUE(fault_mentions("race on"));
  }
}

TEST(barriers, one_removed_gives_wrong_sums_without_the_race_check) {
  reset({.check_races = false});
  const device_array<unsigned> sums(20);
  ASSERT_EQ(run(samples::tree_sum, 20, 1024, 0, sums.data(), 128), cudaSuccess);
  EXPECT_NE(sums.read(), std::vector(20, 1024U * 1025 / 2));
}

TEST(warps, meet_after_diverging) {
  for (const dim3 shape : {dim3(8), dim3(64), dim3(4, 9, 2)}) {
    reset();
    const unsigned threads = shape.x * shape.y * shape.z;
    const device_array<samples::greetings> results(threads);
    ASSERT_EQ(run(samples::meet, 1, shape, 0, results.data()), cudaSuccess);
    const std::vector<samples::greetings> got = results.read();
    for (unsigned t = 0; t < threads; ++t) {
      samples::greetings g{};
      g.down = t % 8 < 5 ? t + 3 : t;
      g.up = t % 16 >= 2 ? t - 2 : t;
      g.butterfly = t ^ 5;
      g.index = t / 4 * 4;
      g.same = 15U << t % 32 / 4 * 4;
      for (unsigned u = t / 32 * 32; u < threads && u / 32 == t / 32; ++u) {
        if (u % 3 == 0) g.ballot |= 1U << u % 32;
        if (u == 40) g.any = 1;
        g.sum += u;
        g.odd_sum += t % 2 * (u % 2) * u;
      }
      g.count = (threads + 4) / 5;
      g.all = threads <= 50 ? 1 : 0;
      g.swapped = (t ^ 1) * (t ^ 1);
      for (unsigned x = t + 1; x != 1; x = x % 2 == 0 ? x / 2 : 3 * x + 1) ++g.loop;
      using fields = std::array<unsigned, sizeof g / sizeof(unsigned)>;
      ASSERT_EQ(std::bit_cast<fields>(got[t]), std::bit_cast<fields>(g)) << "thread " << t;
    }
  }
}

TEST(warps, a_spin_lock_inside_one_makes_progress) {
  reset();
  const device_array state(std::vector<unsigned>(2));
  ASSERT_EQ(run(samples::count_under_lock, 2, 40, 0, state.data()), cudaSuccess);
  EXPECT_EQ(state.read(), (std::vector<unsigned>{0, 80}));
}

struct race {
  float global;
  float shared;
  double wide;
  std::vector<std::uint16_t> halves;
  std::vector<float_atomic> log;
};

race run_race(const std::vector<float>& values, unsigned threads, std::uint64_t seed) {
  reset({.seed = seed, .multiprocessors = 1, .log_atomics = true});
  const auto blocks = static_cast<unsigned>(values.size() / threads);
  const device_array x(values);
  const device_array global(std::vector<float>(1));
  const device_array<float> shared(blocks);
  const device_array wide(std::vector<double>(1));
  const device_array halves(std::vector<std::uint16_t>(2));
  require(run(samples::add_atomically, blocks, threads, 0, x.data(), global.data(), shared.data(),
              wide.data(), halves.data()));
  std::vector<float_atomic> log = take_atomics();
  std::erase_if(log, [&](const float_atomic& a) { return a.address != global.data(); });
  return {global.read()[0], shared.read()[0], wide.read()[0], halves.read(), log};
}

TEST(atomics, arrive_in_a_logged_order_that_the_seed_picks) {
  constexpr std::size_t threads = 512;  // so that four blocks are resident
  philox_sequence random(7);
  std::vector<float> values(12 * threads);
  for (float& x : values) x = static_cast<float>(random.below(1 << 24)) * 0x1p-20F - 8;
  std::set<std::vector<std::size_t>> orders;
  std::set<float> sums;
  for (const std::uint64_t seed : {1, 2, 3, 4, 1}) {
    const race result = run_race(values, threads, seed);
    ASSERT_EQ(result.log.size(), values.size());
    std::vector<std::size_t> order;
    float replayed = 0;
    for (const float_atomic& a : result.log) {
      // A block cannot start until all but three of those before it have finished.
      ASSERT_LT(a.block, order.size() / threads + 4);
      order.push_back(a.block * threads + a.thread);
      ASSERT_TRUE(same_bits(a.operand, values[order.back()]));
      replayed += values[order.back()];
    }
    EXPECT_TRUE(same_bits(result.global, replayed));
    orders.insert(order);
    sums.insert(result.global);
  }
  EXPECT_EQ(orders.size(), 4);
  EXPECT_GT(sums.size(), 1);
}

TEST(atomics, only_global_f32_flushes_subnormals) {
  const race tiny = run_race(std::vector(4, 0x1p-130F), 4, 1);
  EXPECT_TRUE(same_bits(tiny.global, 0));
  EXPECT_TRUE(same_bits(tiny.shared, 0x1p-128));
  EXPECT_TRUE(same_bits(tiny.wide, 0x1p-128));
  EXPECT_EQ(tiny.halves[1], 0x0020);
  EXPECT_TRUE(same_bits(run_race({0x1p-126F, -0x1.8p-126F}, 2, 1).global, -0.0));
}

TEST(atomics, sixteen_bit_totals_round_at_every_addition) {
  // Adding ones stalls at 2048 in f16 and at 256 in bf16.
  const race ones = run_race(std::vector(3000, 1.0F), 100, 1);
  EXPECT_EQ(ones.halves, (std::vector<std::uint16_t>{0x6800, 0x4380}));
}

TEST(atomics, update_integers) {
  reset();
  const device_array cells(std::vector<unsigned>(9));
  ASSERT_EQ(run(samples::update_integers, 1, 43, 0, cells.data()), cudaSuccess);
  std::vector<unsigned> got = cells.read();
  // Each value was either swapped out and added up, or is the last one in.
  got[7] += got[8];
  got.pop_back();
  EXPECT_EQ(got, (std::vector<unsigned>{903, 42, 63, 43, 3, 7, -42U, 903}));
}

TEST(memory, structs_pass_by_value_and_variables_keep_their_values) {
  reset();
  ASSERT_EQ(cudaDeviceReset(), cudaSuccess);
  const samples::record given{0.5, {3, -4, 5, -6, 7}, 9};
  const device_array<double> results(15);
  ASSERT_EQ(run(samples::use_record, 2, 15, 0, given, results.data()), cudaSuccess);
  const std::vector<double> got = results.read();
  constexpr int powers[] = {1, -10, 100};
  for (int t = 0; t < 15; ++t) {
    EXPECT_TRUE(same_bits(got[t], (given.items[t % 5] + powers[t % 3]) * 0.5 + 9));
  }
  unsigned visits = 0;
  ASSERT_EQ(samples::read_visits(visits), cudaSuccess);
  EXPECT_EQ(visits, 130);
}

TEST(memory, starts_as_junk) {
  reset();
  for (const double x : device_array<double>(5).read()) EXPECT_TRUE(std::isnan(x));
  const device_array results(std::vector<float>(128));
  ASSERT_EQ(run(samples::read_unwritten, 1, 64, 256, results.data()), cudaSuccess);
  for (const float x : results.read()) EXPECT_TRUE(std::isnan(x));
}

}  // namespace
}  // namespace sumscope::ptx
