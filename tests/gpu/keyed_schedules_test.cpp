// Keyed sums under the interpreter's interleavings.
#include "gpu/keyed.hpp"
#include "ptx/simulator.hpp"

namespace sumscope::test {
namespace {

// With one multiprocessor, every kernel has to stride over its work.
TEST(gpu_keyed_interpreted, no_interleaving_or_card_changes_the_bits) {
  std::vector<std::size_t> counts = {600, 0, 530, 40, 700, 513};
  counts.resize(40, 18);
  counts.resize(2500, 1);
  for (int seed = 1; seed <= 6; ++seed) {
    ptx::reset({.seed = static_cast<std::uint64_t>(seed), .multiprocessors = seed < 4 ? 1 : seed});
    for (const std::uint64_t columns : {2, 10}) {
      keyed_case c{seed % 2 == 0 ? dtype::f32 : dtype::f64,
                   columns,
                   counts.size(),
                   index_with_counts(counts),
                   {}};
      c.terms = order_sensitive(1, c.index.size() * columns);
      EXPECT_TRUE(keyed_sums_match(gpu::launch_exact_keyed, c)) << "seed " << seed;
    }
  }
  ptx::reset();
}

TEST(gpu_keyed_interpreted, the_interleaving_moves_only_the_racing_sum) {
  const array_buffer x = typed(order_sensitive(2, 4000), dtype::f32);
  const std::vector<std::int64_t> keys = random_index(3, 4000, 8);
  const device_memory input(x.view());
  const device_memory index(values{keys.data(), dtype::f64, keys.size()});
  const device_memory output(8 * sizeof(float));
  std::size_t bytes = 1 << 16;
  const device_memory scratch(bytes);
  const auto result = [&](auto launcher, std::uint64_t seed) {
    ptx::reset({.seed = seed});
    check(launcher(
        scratch.as<void>(), bytes,
        {input.as<void>(), dtype::f32, index.as<void>(), 8, 4000, 1, 8, output.as<void>()}));
    EXPECT_EQ(ptx::read_counters().allocations, 0U);
    EXPECT_EQ(ptx::read_counters().synchronizations, 0U);
    return output.read(dtype::f32, 8);
  };
  EXPECT_NE(result(gpu::launch_atomic_keyed, 1), result(gpu::launch_atomic_keyed, 2));
  EXPECT_EQ(result(gpu::launch_exact_keyed, 1), result(gpu::launch_exact_keyed, 2));
  ptx::reset();
}

}  // namespace
}  // namespace sumscope::test
