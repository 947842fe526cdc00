// The routes of the exact sum for doubles that no levels cover: the sieve and the bins.
#include "exact_check.hpp"
#include "sum/wide_adder.hpp"

namespace sumscope::test {
namespace {

// The sieve would spare the bins their hardest input, in which one value is most of the data.
testing::AssertionResult exact_in_bins(const std::vector<double>& x) {
  const rational truth = reference_sum(values::of<double>(x));
  for (const unsigned simd : simd_widths()) {
    long_accumulator total;
    exponent_bins bins(total, dtype::f64, simd);
    if (!bins.open()) return testing::AssertionFailure() << "no memory";
    block_sum block;
    for (std::size_t i = 0; i < x.size(); i += exact_block_size)
      bins.add(&x[i], std::min(x.size() - i, exact_block_size), false, block);
    bins.flush();
    if (unrounded(total) != truth) return testing::AssertionFailure() << "at simd=" << simd;
  }
  return testing::AssertionSuccess();
}

// Terms within four binades of 2^exponent, but for one in `one_in`, which may lie anywhere.
std::vector<double> with_outliers(philox_sequence& random, std::size_t count, int exponent,
                                  std::uint64_t one_in) {
  std::vector<double> x = spread(random, count, exponent - 4, exponent);
  for (double& term : x) {
    if (random.below(one_in) == 0) term = spread(random, 1, -1074, 1023)[0];
  }
  return x;
}

route bulk_of(const std::vector<double>& x, unsigned simd) {
  return route_for_bulk(x.data(), x.size(), exact_kernels_for(dtype::f64, simd));
}

TEST(wide_doubles, the_sieve_is_chosen_where_most_terms_lie_together) {
  philox_sequence random(21);
  for (const unsigned simd : simd_widths()) {
    for (const int exponent : {-1000, -300, 0, 300, 1000}) {
      const route bulk = bulk_of(with_outliers(random, exact_block_size, exponent, 100), simd);
      EXPECT_TRUE(bulk.covers({false, true, exponent + 1, exponent - 4 - 52}, dtype::f64));
    }
    std::vector<double> x = spread(random, exact_block_size, -1000, 1000);
    EXPECT_EQ(bulk_of(x, simd).levels, 0);
    for (double& term : x) term = random.below(50) == 0 ? term : 0;
    EXPECT_EQ(bulk_of(x, simd).levels, sieve_levels);
  }
}

TEST(wide_doubles, outliers_of_any_share_beside_terms_of_any_size) {
  philox_sequence random(22);
  for (const int exponent : {-1070, -1030, -1020, -990, 0, 990, 1005, 1012, 1016, 1023}) {
    for (const std::uint64_t one_in : {2, 4, 30, 3000}) {
      // With 128-bit vectors only a sum of one block is sieved.
      for (const std::size_t count : {256 + random.below(1792), 2049 + random.below(5000)}) {
        ASSERT_TRUE(exact_everywhere(with_outliers(random, count, exponent, one_in), dtype::f64))
            << "2^" << exponent << ", 1 in " << one_in;
      }
    }
  }
}

// The first block places the window. The second is filled to the brim with terms of one sign that
// use every bit, in each binade on both sides of the window's two edges.
TEST(wide_doubles, the_sieve_holds_at_the_edges_of_its_window) {
  for (const int centre : {-1000, 0, 1008}) {
    for (int shift = -40; shift <= 15; ++shift) {
      for (const double significand : {1.0, 0x1.0000000000001p0, -0x1.fffffffffffffp0}) {
        std::vector<double> x(2 * exact_block_size, std::ldexp(significand, centre + shift));
        std::fill_n(x.begin(), exact_block_size, std::ldexp(1.5, centre));
        x[1] = std::ldexp(1, centre > 0 ? -500 : 500);
        ASSERT_TRUE(exact_everywhere(x, dtype::f64)) << "2^" << centre + shift;
      }
    }
  }
}

TEST(wide_doubles, the_sieve_takes_any_block_after_one_with_outliers) {
  philox_sequence random(23);
  const std::vector<double> first = with_outliers(random, exact_block_size, 0, 50);
  for (const double value : {0.0, -0.0, 1.0, 0x1p-1074, -0x1p+500, HUGE_VAL, -HUGE_VAL, double{NAN},
                             from_bits<double>(0xfff0000000000001)}) {
    for (const std::size_t count : {1, 7, 8, 9, 63, 64, 65, 2047, 2048, 2049}) {
      std::vector<double> x = first;
      x.insert(x.end(), count, value);
      ASSERT_TRUE(exact_everywhere(x, dtype::f64)) << hex_text(value);
      for (const double term : first) x.push_back(-term);
      ASSERT_TRUE(exact_everywhere(x, dtype::f64)) << hex_text(value);
    }
  }
}

// Long enough for the sieve to be given up, and then sampled for again.
TEST(wide_doubles, the_bulk_moves) {
  philox_sequence random(24);
  std::vector<double> x;
  for (const auto& [exponent, one_in] : {std::pair(0, 100), {200, 100}, {0, 1}, {-700, 5}}) {
    const std::vector<double> part = with_outliers(random, 40000, exponent, one_in);
    x.insert(x.end(), part.begin(), part.end());
  }
  ASSERT_TRUE(exact_everywhere(x, dtype::f64));
}

TEST(wide_doubles, bins_carry_and_take_subnormals) {
  philox_sequence random(13);
  for (const double common :
       {0x1.fffffffffffffp+0, -0x1.fffffffffffffp+1023, 0x1.fffffp-1050, -0.0}) {
    std::vector<double> x(60000, common);
    for (std::size_t i = 0; i < x.size(); i += 100) x[i] = spread(random, 1, -1074, 1023)[0];
    ASSERT_TRUE(exact_in_bins(x));
    ASSERT_TRUE(exact_everywhere(x, dtype::f64));
  }
}

// The bins take the block after a wide one unseen, whatever it holds and however short it is.
TEST(wide_doubles, bins_take_any_block_after_a_wide_one) {
  philox_sequence random(17);
  const std::vector<double> wide = spread(random, exact_block_size, -400, 400);
  constexpr double largest = 0x1.fffffffffffffp+1023;
  for (const double value : {0.0, -0.0, 0x1p-1074, -0x0.fffffffffffffp-1022, 0x1p-1022, 0x1p+500,
                             largest, -largest, HUGE_VAL, -HUGE_VAL, double{NAN}}) {
    for (const std::size_t count : {1, 7, 8, 9, 63, 64, 65, 2047, 2048, 2049}) {
      std::vector<double> x = wide;
      x.insert(x.end(), count, value);
      ASSERT_TRUE(exact_everywhere(x, dtype::f64)) << hex_text(value);
      // What is left after the wide terms cancel shows the sign of a zero and the lowest bits.
      for (const double term : wide) x.push_back(-term);
      ASSERT_TRUE(exact_everywhere(x, dtype::f64)) << hex_text(value);
    }
  }
}

// 2^11 powers of two take a bin to −2^63, which fits, or to 2^63, which does not. Then the terms
// change sign and take it back over the same edge.
TEST(wide_doubles, bins_wrap_in_both_directions) {
  for (const double value : {1.0, -1.0, 0x1.fffffffffffffp+1023, -0x0.fffffffffffffp-1022}) {
    for (const std::size_t rising : {8192, 8200, 8300, 16384, 16400, 16500, 30000}) {
      std::vector<double> x(2 * rising + 5, -value);
      std::fill_n(x.begin(), rising, value);
      for (std::size_t i = 0; i < x.size(); i += exact_block_size) x[i] = 0x1p-600;
      ASSERT_TRUE(exact_in_bins(x)) << hex_text(value);
    }
  }
}

}  // namespace
}  // namespace sumscope::test
