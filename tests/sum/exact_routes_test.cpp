// Seeded inputs that force every number of levels of the exact sum, and every change of route.
#include <set>

#include "exact_check.hpp"
#include "sum/exact_route.hpp"
#include "sum/gather.hpp"

namespace sumscope::test {
namespace {

int whole_range(dtype type) {
  return format_of(type).max_exponent() - format_of(type).quantum_exponent();
}

std::vector<double> random_block(philox_sequence& random, dtype type, std::size_t count) {
  const int limits[] = {4, 40, 400, 4000};
  const int span =
      static_cast<int>(random.below(std::min(limits[random.below(4)], whole_range(type)) + 1));
  const int room = whole_range(type) - span;
  const int places[] = {0, room, room / 2, static_cast<int>(random.below(room + 1))};
  const int least = format_of(type).quantum_exponent() + places[random.below(4)];
  std::vector<double> block = spread(random, count, least, least + span);
  const std::uint64_t zeros_in_four = random.below(3) == 0 ? random.below(5) : 0;
  for (double& x : block) x = random.below(4) < zeros_in_four ? x * 0 : x;
  return block;
}

// A block full of the largest terms that a route takes, beside one bit at its very bottom. The
// block before it sets the guess, so both the guessed and the fitted route meet their limits.
TEST(exact_routes, hold_at_the_limit_of_every_number_of_levels) {
  for (const dtype type : all_dtypes) {
    const format f = format_of(type);
    const double full = 2 - std::ldexp(1, -f.fraction_bits());
    const int top = std::min(f.max_exponent(), 200);
    std::set<int> levels_seen;
    const exact_kernels& kernels = exact_kernels_for(type, widest_simd());
    for (int span = 0; span <= std::min(380, top + f.max_exponent() - 1); ++span) {
      const double sign = span % 2 == 0 ? 1 : -1;
      std::vector<double> x(2 * exact_block_size, sign * std::ldexp(full, top));
      std::fill_n(x.begin(), exact_block_size, sign * std::ldexp(full, top - span % 3));
      x[7] = x[exact_block_size + 1] = std::ldexp(full, top - span);
      ASSERT_TRUE(exact_everywhere(x, type)) << "span " << span;
      const block_span block{false, true, 1, -span - f.fraction_bits()};
      levels_seen.insert(route::covering(block, type, kernels, 0).levels);
    }
    EXPECT_TRUE(levels_seen.contains(2));
    EXPECT_TRUE(levels_seen.contains(kernels.usable_levels));
    // No route is how f64 reaches the bins and bf16 the levels of doubles.
    EXPECT_EQ(levels_seen.contains(0), type == dtype::f64 || type == dtype::bf16);
  }
}

// Every term leaves a level the largest remainder that it can pass on, and all with one sign.
TEST(exact_routes, lower_levels_hold_the_largest_remainders) {
  for (const dtype type : {dtype::f32, dtype::f64}) {
    const format f = format_of(type);
    for (const int span : {140, 180, 200, 220, 248}) {
      for (int exponent = 124 - span; exponent < 124; ++exponent) {
        // One exponent is a tie for each level, and rounds to even: no term moves that level.
        std::vector<double> x(exact_block_size, std::ldexp(span % 40 == 0 ? 1 : -1, exponent));
        x.front() = 0x1p124;
        x.back() = std::ldexp(2 - std::ldexp(1, -f.fraction_bits()), 124 - span);
        ASSERT_TRUE(exact_everywhere(x, type)) << "span " << span << ", 2^" << exponent;
      }
    }
  }
}

// The last terms' remainders are still on their way down when a block ends, wherever it does.
TEST(exact_routes, many_levels_end_anywhere) {
  philox_sequence random(16);
  for (std::size_t count = 1; count <= 1100; count += count < 70 ? 1 : 13) {
    ASSERT_TRUE(exact_everywhere(spread(random, count, -149, 127), dtype::f32));
    ASSERT_TRUE(exact_everywhere(spread(random, count, -1074, -850), dtype::f64));
    ASSERT_TRUE(exact_everywhere(spread(random, count, 800, 1010), dtype::f64));
  }
}

TEST(exact_routes, guesses_outlast_a_narrower_block_but_not_many) {
  const exact_kernels& kernels = exact_kernels_for(dtype::f32, widest_simd());
  const block_span wider{false, true, 100, -120};
  const block_span narrower{false, true, 80, -90};
  route_planner<dtype::f32> planner;
  planner.next(wider, kernels);
  EXPECT_TRUE(planner.next(narrower, kernels).covers({false, true, 95, -115}, dtype::f32));
  for (int block = 0; block < 40; ++block) planner.next(narrower, kernels);
  EXPECT_EQ(planner.next(narrower, kernels).levels, 4);
  EXPECT_EQ(planner.next({false, true, 0, -30}, kernels).levels, 1);
}

TEST(exact_routes, change_from_block_to_block) {
  philox_sequence random(11);
  for (int round = 0; round < 240; ++round) {
    const dtype type = all_dtypes[round % 4];
    std::vector<double> x;
    for (int piece = 0; piece < 4; ++piece) {
      const auto block = random_block(random, type, round % 3 == 0 ? 2048 : random.below(3000));
      x.insert(x.end(), block.begin(), block.end());
    }
    ASSERT_TRUE(exact_everywhere(x, type)) << "round " << round;
  }
}

// Once a route holds, a kernel is given several blocks at once. One term then breaks it, in every
// way that a term can, and the terms before it fill the levels to the brim.
TEST(exact_routes, one_term_ends_a_long_stretch) {
  philox_sequence random(18);
  for (const dtype type : all_dtypes) {
    const format f = format_of(type);
    const double full = 2 - std::ldexp(1, -f.fraction_bits());
    const double largest = std::ldexp(full, f.max_exponent());
    const double least = std::ldexp(1, f.quantum_exponent());
    for (const double intruder : {full, 4 * full, -256 * full, 0.0, least, largest, -largest,
                                  HUGE_VAL, -HUGE_VAL, double{NAN}}) {
      for (const int lift : {0, 1, 2, 8}) {
        std::vector<double> x(3 * longest_stretch + random.below(100), std::ldexp(full, lift));
        std::fill_n(x.begin(), exact_block_size, full);
        // A second, 64 terms on, meets the same lane, where the two can overflow.
        const std::size_t at = longest_stretch + random.below(2 * longest_stretch - 64);
        x[at] = x[at + 64] = intruder;
        ASSERT_TRUE(exact_everywhere(x, type)) << hex_text(intruder) << " at " << at;
      }
    }
  }
}

TEST(exact_routes, a_signalling_nan_is_found_in_a_long_stretch) {
  for (const unsigned simd : simd_widths()) {
    for (std::size_t at = 0; at < 2 * longest_stretch; at += 997) {
      std::vector<float> narrow(2 * longest_stretch, 1);
      std::vector<double> wide(narrow.size(), 1);
      narrow[at] = from_bits<float>(0x7f800001);
      wide[at] = from_bits<double>(0xfff0000000000001);
      EXPECT_EQ(exact_bits(values::of<float>(narrow), dtype::f32, ending::sum, {simd}), 0x7fc00000);
      EXPECT_EQ(exact_bits(values::of<double>(wide), dtype::f32, ending::sum, {simd}), 0x7fc00000);
    }
  }
}

TEST(exact_routes, short_sums_of_every_length) {
  philox_sequence random(12);
  for (std::size_t count = 0; count <= 300; ++count) {
    for (const dtype type : all_dtypes) {
      std::vector<double> x = random_block(random, type, count);
      ASSERT_TRUE(exact_everywhere(x, type));
      // All but one cancel, so that the lowest bits decide the result.
      for (std::size_t i = 1; i < count; ++i) x.push_back(-x[i]);
      ASSERT_TRUE(exact_everywhere(x, type));
    }
  }
}

TEST(exact_routes, special_values_are_found_anywhere) {
  const std::vector<std::vector<double>> specials = {
      {INFINITY},           {-HUGE_VAL},     {-NAN}, {INFINITY, -HUGE_VAL},
      {INFINITY, INFINITY}, {-HUGE_VAL, NAN}};
  philox_sequence random(14);
  for (const dtype type : all_dtypes) {
    for (const std::size_t count : {2, 37, 2048, 5001}) {
      for (const std::vector<double>& special : specials) {
        std::vector<double> x = random_block(random, type, count);
        for (const double value : special) x[random.below(count)] = value;
        ASSERT_TRUE(exact_everywhere(x, type));
      }
      std::vector<double> zeros(count, -0.0);
      ASSERT_TRUE(exact_everywhere(zeros, type));
      zeros[random.below(count)] = 0.0;
      ASSERT_TRUE(exact_everywhere(zeros, type));
    }
  }
}

TEST(exact_routes, threads_and_slices) {
  philox_sequence random(15);
  const std::vector<double> numbers = spread(random, std::size_t{600} * 503, -250, 250);
  ASSERT_TRUE(exact_everywhere(numbers, dtype::f64, 3));
  const array_buffer x = typed(numbers, dtype::f64);
  const model_ptr oracle = reference_model({dtype::f64, dtype::f64, ending::mean});
  for (const slices& layout : {slices{x.view(), 600, 503, 1}, slices{x.view(), 2, 503, 300},
                               slices{x.view(), 1, 150900, 2}, slices{x.view(), 1, 50300, 6},
                               slices{x.view(), 2, 50300, 3}}) {
    std::vector<double> means(layout.count());
    exact_results(layout, dtype::f64, ending::mean, {widest_simd(), 3}, means.data());
    for (std::uint64_t slice = 1; slice < layout.count(); slice += 1 + slice / 5) {
      std::vector<double> terms(layout.length);
      for (std::size_t i = 0; i < terms.size(); ++i) {
        terms[i] = numbers[(slice / layout.inner * layout.length + i) * layout.inner +
                           slice % layout.inner];
      }
      ASSERT_TRUE(same_bits(means[slice], oracle->result(values::of<double>(terms))));
    }
  }
}

// Its upper half is that of a zero.
TEST(exact_routes, one_least_subnormal_is_found_among_dense_terms) {
  for (const dtype type : {dtype::f32, dtype::f64}) {
    for (std::size_t at = 0; at < 2 * longest_stretch; at += 1 + 2 * at) {
      std::vector<double> x(2 * longest_stretch + 5, 1.25);
      x[at] = x[x.size() - 1 - at] = std::ldexp(1, format_of(type).quantum_exponent());
      ASSERT_TRUE(exact_everywhere(x, type)) << at;
    }
  }
}

TEST(exact_routes, long_wide_floats_with_zeros_and_subnormals) {
  philox_sequence random(19);
  for (const int least : {-149, -120}) {
    std::vector<double> x = spread(random, longest_stretch + 3000, least, 127);
    for (double& term : x) term = random.below(3) == 0 ? term * 0 : term;
    ASSERT_TRUE(exact_everywhere(x, dtype::f32));
    x[9000] = -HUGE_VAL;
    ASSERT_TRUE(exact_everywhere(x, dtype::f32));
  }
}

// Integers, so that the bound always decides, and a term that is lost or taken twice shows.
TEST(exact_routes, a_few_long_columns_keep_every_row) {
  philox_sequence random(21);
  for (const std::uint64_t inner : {2, 3, 5, 31, 63}) {
    const std::uint64_t length = 20000 / inner + random.below(64);
    std::vector<double> numbers(2 * length * inner);
    std::vector<double> expected(2 * inner);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = static_cast<double>(1 + random.below(200));
      expected[i / (length * inner) * inner + i % inner] += numbers[i];
    }
    for (const dtype type : all_dtypes) {
      const array_buffer x = typed(numbers, type, 1);
      for (const unsigned simd : simd_widths()) {
        std::vector<double> found(expected.size());
        exact_results({x.view(), 2, length, inner}, default_accumulator(type), ending::sum, {simd},
                      found.data());
        for (std::size_t i = 0; i < found.size(); ++i)
          ASSERT_TRUE(same_bits(found[i], expected[i])) << inner << ", " << i;
      }
    }
  }
}

TEST(exact_routes, columns_are_right_whether_or_not_their_bound_decides) {
  philox_sequence random(20);
  for (int round = 0; round < 96; ++round) {
    const dtype type = all_dtypes[round % 4];
    const arithmetic types{type, all_dtypes[round / 4 % 4],
                           round % 3 == 0 ? ending::mean : ending::sum};
    const std::uint64_t inner = round < 92 ? 4 + random.below(20) : 1030;
    const std::uint64_t length = 2 * (1 + random.below(round < 92 ? 20 : 5));
    std::vector<double> numbers = random_block(random, type, length * inner);
    // Column 0 cancels, column 1 has only -0s, column 2 is not finite, and in column 3 a band of
    // rows is as wide as doubles can add, or one binade wider.
    for (std::uint64_t i = 0; i < length; ++i) {
      double* const row = &numbers[i * inner];
      if (i % 2 == 1) row[0] = -numbers[(length - 1 - i) * inner];
      row[1] = -0.0;
      if (i == 1) row[2] = round % 5 == 0 ? NAN : HUGE_VAL;
      row[3] = std::ldexp(2 - 0x1p-23, i % 8 == 7 ? -14 - round / 4 % 2 : 12) *
               (i / 8 % 2 == 0 || i % 8 == 7 ? 1 : -1);
    }
    const array_buffer x = typed(numbers, type, 1);
    std::vector<std::vector<double>> found;
    for (const unsigned simd : simd_widths()) {
      exact_results({x.view(), 1, length, inner}, types.round_to, types.end, {simd},
                    found.emplace_back(inner).data());
    }
    for (std::uint64_t column = 0; column < inner; ++column) {
      std::vector<double> terms(length);
      for (std::uint64_t i = 0; i < length; ++i) terms[i] = x.view()[i * inner + column];
      const double expected = reference_model(types)->result(typed(terms, type).view());
      for (const std::vector<double>& each : found)
        ASSERT_TRUE(same_bits(each[column], expected)) << "round " << round << ", " << column;
    }
  }
}

TEST(exact_routes, columns_of_every_type_are_gathered_whole) {
  for (const dtype type : all_dtypes) {
    for (const std::uint64_t inner : {2, 3, 4, 7, 8, 9, 33, 131}) {
      for (const std::uint64_t length : {1, 7, 8, 9, 15, 16, 17, 43}) {
        std::vector<double> numbers(2 * length * inner);
        for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<double>(i % 251);
        const array_buffer x = typed(numbers, type, 1);
        const slices layout{x.view(), 2, length, inner};
        std::uint64_t next = length % 2;
        for_each_slice(layout, next, layout.count(), [&](std::uint64_t slice, values terms) {
          ASSERT_EQ(slice, next++);
          ASSERT_EQ(terms.count, length);
          for (std::uint64_t i = 0; i < length; ++i) {
            ASSERT_TRUE(
                same_bits(terms[i], numbers[(slice / inner * length + i) * inner + slice % inner]));
          }
        });
        EXPECT_EQ(next, layout.count());
      }
    }
  }
}

}  // namespace
}  // namespace sumscope::test
