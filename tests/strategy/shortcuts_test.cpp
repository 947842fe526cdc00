// The quick paths through the orders, against the plain loops that they stand for.
#include <algorithm>
#include <numeric>

#include "model/permutation.hpp"
#include "model/sorted.hpp"
#include "model/trees.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

TEST(shortcuts, a_chains_audit_is_that_of_each_addition) {
  philox_sequence random(1);
  std::uint64_t stalls = 0;
  std::uint64_t overflows = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const dtype type = std::array{dtype::f16, dtype::bf16, dtype::f32, dtype::f64}[trial % 4];
    // Runs of zeros, and of terms of one size.
    std::vector<double> numbers;
    while (numbers.size() < 200) {
      const int precision = format_of(type).precision;
      const int exponent =
          static_cast<int>(random.below(std::uint64_t{3} * precision)) - 3 * precision + 16;
      const double size = random.below(5) == 0 ? 0 : std::ldexp(1.0, exponent);
      for (std::uint64_t left = random.below(20); left != 0; --left) {
        numbers.push_back(size * (static_cast<double>(random.below(16)) - 4) / 8);
      }
    }
    const array_buffer x = typed(numbers, trial % 3 == 0 ? dtype::f64 : type);
    auditing_adder quick(x.view(), type);
    const auditing_adder::value total = chain(quick, 0, numbers.size());
    auditing_adder plain(x.view(), type);
    auditing_adder::value expected = auditing_adder::nothing();
    for (std::size_t i = 0; i < numbers.size(); ++i) expected = plain.add(expected, plain.leaf(i));

    const auto facts = [](const auditing_adder::value& v, const losses& lost) {
      return std::tuple(std::isnan(v.sum) ? 0 : bits_of(v.sum), v.terms, v.first, v.run_terms,
                        lost.swallowed, lost.stall_terms, lost.stall_index,
                        bits_of(lost.stall_value), lost.overflow_index);
    };
    ASSERT_EQ(facts(total, quick.found()), facts(expected, plain.found())) << trial;
    stalls += plain.found().stall_terms > 2 ? 1 : 0;
    overflows += plain.found().overflow_index ? 1 : 0;
  }
  EXPECT_GT(stalls, 100U);
  EXPECT_GT(overflows, 10U);
}

TEST(shortcuts, heights_are_counted_without_the_terms) {
  struct counting_adder : height_adder {};  // takes the general paths
  height_adder quick;
  counting_adder plain;
  for (std::uint64_t last = 0; last < 40; ++last) {
    for (const std::uint64_t first : {0, 3}) {
      for (const std::uint64_t stride : {4, 7}) {
        EXPECT_EQ(chain(quick, first, last, stride), chain(plain, first, last, stride));
        std::array<std::int64_t, 4> lanes{-1, 0, 5, -1};
        std::array expected = lanes;
        add_rows(quick, lanes, first, last, stride);
        add_rows(plain, expected, first, last, stride);
        EXPECT_EQ(lanes, expected);
      }
    }
  }
}

TEST(shortcuts, a_shuffle_is_fisher_and_yates) {
  for (const std::uint64_t length : {0, 1, 2, 3, 64, 65, 66, 1001}) {
    for (const std::uint64_t inner : {1, 3}) {
      std::vector<double> x(length * inner);
      std::iota(x.begin(), x.end(), 0);
      std::vector<double> expected = x;
      philox_sequence random(7, 0x5b0f'f1e0'0000'0000);
      for (std::uint64_t i = length; i > 1; --i) {
        const std::uint64_t j = random.below(i);
        for (std::uint64_t k = 0; k < inner; ++k) {
          std::swap(expected[(i - 1) * inner + k], expected[j * inner + k]);
        }
      }
      shuffle_slices(x.data(), {values::of<double>(x), 1, length, inner}, 7);
      EXPECT_EQ(x, expected) << length;
    }
  }
}

TEST(shortcuts, long_inputs_are_sorted_by_magnitude) {
  std::vector<double> numbers = order_sensitive(3, 5000);
  const double found = sorted_model({})->result(values::of<double>(numbers));
  std::ranges::sort(numbers, {}, [](double v) { return std::pair(std::abs(v), v < 0); });
  EXPECT_TRUE(same_bits(found, std::accumulate(numbers.begin(), numbers.end(), 0.0)));
}

}  // namespace
}  // namespace sumscope::test
