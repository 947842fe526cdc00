// Every kernel against the CPU, on shapes and data that a seed picks.
#include "card/stress.hpp"
#include "io/generator.hpp"

namespace sumscope::test {
namespace {

class shapes : public stress {};

template <class T, std::size_t count>
const T& one_of(philox_sequence& random, const T (&choices)[count]) {
  return choices[random.below(count)];
}

// From 1 to 2^bits + 1. Kernels change course at powers of two, so half are within one of those.
std::uint64_t draw_extent(philox_sequence& random, std::uint64_t bits) {
  const std::uint64_t power = std::uint64_t{1} << random.below(bits + 1);
  return random.below(2) == 0 ? std::max<std::uint64_t>(power + random.below(3) - 1, 1)
                              : 1 + random.below(power);
}

slices draw_shape(philox_sequence& random, std::uint64_t bits, bool whole) {
  slices shape{{}, 1, draw_extent(random, bits), 1};
  const auto fitting = [&] {
    const std::uint64_t used = std::bit_width(shape.count() * shape.length - 1);
    return draw_extent(random, bits - std::min(bits, used));
  };
  if (!whole && random.below(2) == 0) shape.inner = fitting();
  if (!whole && random.below(3) != 0) shape.outer = fitting();
  return shape;
}

// Ordinary values, the type's whole range, subnormals, or sums that overflow.
std::string draw_generator(philox_sequence& random, dtype type) {
  const format f = format_of(type);
  return one_of<std::string, 6>(
      random, {"normal", "sparse", "wide", fmt::format("wide,range={}", f.max_exponent() - 1),
               fmt::format("normal,sigma=2^{}", f.quantum_exponent() + 6),
               fmt::format("normal,sigma=2^{}", f.max_exponent() - 3)});
}

void scatter_special_values(philox_sequence& random, array_buffer& x) {
  with_type(x.view().type, [&]<class T>(T) {
    for (std::uint64_t left = random.below(4); left != 0; --left) {
      x.as<T>()[random.below(x.view().count)] =
          convert<T>(one_of<double, 4>(random, {infinity, -infinity, -NAN, -0.0}));
    }
  });
}

testing::AssertionResult equals_cpu(const plan& p, const slices& x) {
  job kernel(p, x);
  job oracle(off_card(p), x);
  const std::span<const double> got = kernel.run();
  const std::span<const double> expected = oracle.run();
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (bits_of(got[i]) != bits_of(expected[i])) {
      return same_bits(got[i], expected[i]) << " for slice " << i;
    }
  }
  return testing::AssertionSuccess();
}

TEST_F(shapes, random_ones_give_the_bits_of_the_cpu) {
  std::vector<std::string_view> names = kernel_names();
  // These have a kernel for each kind of shape.
  for (int i = 0; i < 6; ++i) names.insert(names.end(), {"fixed", "exact"});
  int failures = 0;
  for (std::uint64_t seed = 0; seed < sized(2500, 160) && failures < 10; ++seed) {
    philox_sequence random(seed);
    const dtype type = one_of(random, all_dtypes);
    const std::string_view name = names[seed % names.size()];
    // Not the last, whose 2^31 blocks `fixed` and `exact` would really launch.
    const char* launch = launch_shapes[random.below(std::size(launch_shapes) - 1)];
    choices chosen = on_card(random.below(4) == 0 ? launch : "");
    chosen.at.set(condition::offset, random.below(2) * random.below(9));
    if (random.below(4) == 0) chosen.op = ending::mean;
    if (random.below(6) == 0 && name != "cub") chosen.accumulate = dtype::f64;
    if (random.below(6) == 0) chosen.round_to = one_of(random, all_dtypes);
    const plan p = plan_of(name, type, chosen);
    // A launch of a few threads is slow.
    const std::uint64_t bits = sized(chosen.at.has(condition::grid) ? 16 : 22, 13);
    slices x = draw_shape(random, bits, !takes_any_shape(p));
    const std::string generator =
        fmt::format("{},n={},seed={}", draw_generator(random, type), x.count() * x.length, seed);
    array_buffer data = io::generate(generator, type);
    if (random.below(3) == 0) scatter_special_values(random, data);
    x.all = data.view();

    testing::AssertionResult right = is_race(p) ? testing::AssertionSuccess() : equals_cpu(p, x);
    if (right && doctor::count_wrong_runs(
                     doctor::repeated_kernel::of(device_task_of(p).which, work_of(p, x)), 2) != 0) {
      right = testing::AssertionFailure() << "wrong on whole numbers, with poisoned memory";
    }
    EXPECT_TRUE(right) << describe(p, x) << ", " << p.op.name() << " to "
                       << name_of(p.types.round_to) << ", " << generator;
    failures += right ? 0 : 1;
  }
}

}  // namespace
}  // namespace sumscope::test
