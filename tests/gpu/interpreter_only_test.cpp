// What only the interpreter can show of the library's kernels.
#include <sumscope/gpu.hpp>
#include <sumscope/sum.hpp>

#include "gpu/device.hpp"
#include "ptx/simulator.hpp"

namespace sumscope::test {
namespace {

TEST(gpu_interpreted, no_interleaving_or_card_changes_the_bits_and_nothing_allocates_or_waits) {
  const std::vector<double> x = order_sensitive(9, 100003);
  const device_memory input(values::of<double>(x));
  const device_memory output(2 * sizeof(double));
  std::size_t bytes = 4096;
  const device_memory scratch(bytes);
  for (int seed = 1; seed <= 6; ++seed) {
    ptx::reset({.seed = static_cast<std::uint64_t>(seed), .multiprocessors = seed * seed});
    check(gpu::fixed_sum(scratch.as<void>(), bytes, input.as<double>(), output.as<double>(),
                         x.size()));
    check(gpu::exact_sum(scratch.as<void>(), bytes, input.as<double>(), output.as<double>() + 1,
                         x.size()));
    EXPECT_EQ(ptx::read_counters().allocations, 0U);
    EXPECT_EQ(ptx::read_counters().synchronizations, 0U);
    EXPECT_EQ(output.read(dtype::f64, 2),
              (std::vector<std::uint64_t>{bits_of(fixed_sum(x)), bits_of(exact_sum(x))}));
  }
  ptx::reset();
}

}  // namespace
}  // namespace sumscope::test
