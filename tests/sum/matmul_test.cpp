// The two matrix products, against Boost's rationals and against a loop over the C library's fma.
#include <sumscope/matmul.hpp>

#include <cfenv>
#include <functional>

#include "model/reference_products.hpp"
#include "sum/matrix/product.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {
namespace {

enum class matrix_layout : std::uint8_t { by_rows, by_columns, backwards_with_gaps };
constexpr matrix_layout matrix_layouts[] = {matrix_layout::by_rows, matrix_layout::by_columns,
                                            matrix_layout::backwards_with_gaps};

/// It ends where its allocation does.
class laid_matrix {
 public:
  laid_matrix(const std::vector<double>& entries, dtype type, std::size_t rows, std::size_t columns,
              matrix_layout layout) {
    const auto m = static_cast<std::ptrdiff_t>(rows);
    const auto n = static_cast<std::ptrdiff_t>(columns);
    const bool gaps = layout == matrix_layout::backwards_with_gaps;
    const std::ptrdiff_t steps[][2] = {{n, 1}, {1, m}, {-2 * n, -2}};
    const auto [down, across] = steps[static_cast<int>(layout)];
    std::vector<double> stored((gaps ? 2 : 1) * entries.size(), NAN);
    const std::ptrdiff_t first = gaps && !stored.empty() ? std::ssize(stored) - 1 : 0;
    for (std::ptrdiff_t i = 0; i < m * n; ++i)
      stored[first + i / n * down + i % n * across] = entries[i];
    memory_ = typed(stored, type, 1);
    view = {memory_.view().part(first, 0).data, type, {rows, columns}, {down, across}};
  }

  double operator()(std::size_t i, std::size_t j) const {
    const matrix all{view.data, view.type, view.strides[0], view.strides[1]};
    return values{all.from(i, j).data, view.type, 1}[0];
  }

  strided_array view;

 private:
  array_buffer memory_;
};

struct product_case {
  dtype type;
  std::size_t m;
  std::size_t k;
  std::size_t n;
  std::vector<double> a = {};
  std::vector<double> b = {};
  std::vector<double> bias = {};  // m×n, or none

  /// The factors of one entry. A bias is the first, times 1.
  std::pair<array_buffer, array_buffer> terms(std::size_t i, std::size_t j) const {
    std::vector<double> row(a.begin() + std::ptrdiff_t(i * k),
                            a.begin() + std::ptrdiff_t(i * k + k));
    std::vector<double> column(k);
    for (std::size_t t = 0; t < k; ++t) column[t] = b[t * n + j];
    if (!bias.empty()) {
      row.insert(row.begin(), bias[i * n + j]);
      column.insert(column.begin(), 1);
    }
    return {typed(row, type), typed(column, type)};
  }
};

double chain_by_libm(values x, values y, dtype result) {
  double sum = x.count == 0 ? 0.0 : -0.0;
  for (std::uint64_t i = 0; i < x.count; ++i) {
    sum = x.type == dtype::f64 ? std::fma(x[i], y[i], sum)
                               : std::fma(float(x[i]), float(y[i]), float(sum));
  }
  return round_to(sum, result);
}

struct product_setting {
  execution how = {};
  matrix_layout a = matrix_layout::by_rows;
  matrix_layout b = matrix_layout::by_rows;
  matrix_layout out = matrix_layout::by_rows;
};

std::vector<double> multiplied(const product_case& c, bool exact, dtype result,
                               const product_setting& s) {
  const laid_matrix a(c.a, c.type, c.m, c.k, s.a);
  const laid_matrix b(c.b, c.type, c.k, c.n, s.b);
  const laid_matrix bias(c.bias, c.type, c.bias.empty() ? 0 : c.m, c.n, s.a);
  const laid_matrix out(std::vector(c.m * c.n, 77.0), result, c.m, c.n, s.out);
  const product_batch batch(a.view, b.view, c.bias.empty() ? strided_array{} : bias.view, out.view);
  exact ? exact_products(batch, s.how) : fused_products(batch, default_accumulator(c.type), s.how);
  std::vector<double> found(c.m * c.n);
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = out(i / c.n, i % c.n);
  return found;
}

testing::AssertionResult all_same_bits(const std::vector<double>& found,
                                       const std::vector<double>& expected) {
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (bits_of(found[i]) != bits_of(expected[i]))
      return same_bits(found[i], expected[i]) << " at entry " << i;
  }
  return testing::AssertionSuccess();
}

// The oracles take about `checked` entries. All must then agree at every width, in several layouts.
void check_product(const product_case& c, dtype result, std::size_t checked = 150) {
  SCOPED_TRACE(testing::Message() << name_of(c.type) << " to " << name_of(result) << ", " << c.m
                                  << 'x' << c.k << 'x' << c.n << (c.bias.empty() ? "" : " + bias"));
  const std::vector<double> found[] = {multiplied(c, false, result, {}),
                                       multiplied(c, true, result, {})};
  for (std::size_t i = 0; i < c.m * c.n; i += c.m * c.n / checked | 1) {
    const auto [x, y] = c.terms(i / c.n, i % c.n);
    ASSERT_TRUE(same_bits(found[0][i], chain_by_libm(x.view(), y.view(), result))) << "fused " << i;
    ASSERT_TRUE(same_bits(found[1][i], reference_dot(x.view(), y.view(), result))) << "exact " << i;
  }
  std::size_t turn = c.m + c.k + c.n;
  for (const unsigned simd : simd_widths()) {
    // Without fused multiply-adds a large product is slow.
    if (simd != widest_simd() && c.m * c.k * c.n > 400'000) continue;
    for (const matrix_layout of_b : matrix_layouts) {
      ++turn;
      const product_setting s{{simd, static_cast<unsigned>(1 + turn % 4)},
                              matrix_layouts[turn % 3],
                              of_b,
                              matrix_layouts[turn / 2 % 3]};
      for (const bool exact : {false, true}) {
        ASSERT_TRUE(all_same_bits(multiplied(c, exact, result, s), found[exact]))
            << (exact ? "exact" : "fused") << " at " << simd << " bits, turn " << turn;
      }
    }
  }
}

using entry_maker = std::function<std::vector<double>(philox_sequence&, std::size_t, dtype)>;

entry_maker spread_over(int least, int greatest) {
  return [=](philox_sequence& random, std::size_t count, dtype /*type*/) {
    return spread(random, count, least, greatest);
  };
}

entry_maker drawn_from(const std::vector<double>& choices) {
  return [=](philox_sequence& random, std::size_t count, dtype /*type*/) {
    std::vector<double> all(count);
    for (double& x : all) x = choices[random.below(choices.size())];
    return all;
  };
}

// `rare` gives one entry in `one_in`.
entry_maker mixed(const entry_maker& usual, const entry_maker& rare, std::size_t one_in) {
  return [=](philox_sequence& random, std::size_t count, dtype type) {
    std::vector<double> all = usual(random, count, type);
    for (double& x : all) x = random.below(one_in) == 0 ? rare(random, 1, type)[0] : x;
    return all;
  };
}

product_case made_case(product_case c, const entry_maker& left, const entry_maker& right,
                       bool biased) {
  philox_sequence random(c.m * 1000 + c.k * 10 + c.n);
  c.a = left(random, c.m * c.k, c.type);
  c.b = right(random, c.k * c.n, c.type);
  if (biased) c.bias = left(random, c.m * c.n, c.type);
  return c;
}

// One row has kernels of its own, and a long strip with few open entries is settled otherwise than
// a short one.
void check_data(const entry_maker& left, const entry_maker& right,
                const std::function<void(product_case&)>& change = {}) {
  std::size_t turn = 0;
  for (const dtype type : all_dtypes) {
    for (const product_case& shape :
         {product_case{type, 13, 6, 21}, {type, 1, 37, 70}, {type, 5, 270, 9}}) {
      for (const dtype result : {type, all_dtypes[++turn % 4]}) {
        product_case c = made_case(shape, left, right, (turn + (result == type)) % 2 == 0);
        if (change) change(c);
        check_product(c, result, 60);
      }
    }
  }
}

std::vector<double> across_the_range(philox_sequence& random, std::size_t count, dtype type) {
  return spread(random, count, format_of(type).quantum_exponent(), format_of(type).max_exponent());
}

std::vector<double> near_the_least(philox_sequence& random, std::size_t count, dtype type) {
  const format f = format_of(type);
  return spread(random, count, f.quantum_exponent(), f.quantum_exponent() + f.precision + 2);
}

// Each even term is taken back by the next, but for the last `kept`.
std::function<void(product_case&)> cancel_all_but(std::size_t kept, double scale) {
  return [=](product_case& c) {
    const std::size_t paired = (c.k - kept) / 2 * 2;
    for (std::size_t t = 0; t < c.k; ++t) {
      for (std::size_t i = 0; i < c.m; ++i) {
        double& x = c.a[i * c.k + t];
        x = t >= paired ? x * scale : t % 2 == 0 ? x : (&x)[-1];
      }
      for (std::size_t j = 0; t < paired && t % 2 == 1 && j < c.n; ++j)
        c.b[t * c.n + j] = -c.b[(t - 1) * c.n + j];
    }
  };
}

TEST(matmul, is_right_on_ordinary_data) { check_data(spread_over(-6, 2), spread_over(-6, 2)); }

TEST(matmul, is_right_on_integers_and_zeros) {
  check_data(drawn_from({-3, -1, 0, 1, 2, 127, -255}), drawn_from({-9, -1, 0, 1, 5, 33}));
  check_data(drawn_from({0, -0.0, -0.0, -0.0}), drawn_from({0, 1, 2, 3, 4, 5, 6, 7, 8, -1}));
  check_data(drawn_from({-0.0}), spread_over(0, 0), [](product_case& c) {
    for (double& x : c.b) x = std::abs(x);
  });
  check_data(mixed(drawn_from({0}), drawn_from({1}), 5), spread_over(-9, 1));
}

TEST(matmul, is_right_on_ties_and_beside_them) {
  const entry_maker halves = [](philox_sequence& random, std::size_t count, dtype type) {
    const double half = std::ldexp(1, -format_of(type).precision);
    return drawn_from({0, 0, 0, 1, 1 + 2 * half, half, -half, half / 2})(random, count, type);
  };
  check_data(halves, drawn_from({0, 1, 1, -1}));
  check_data(mixed(halves, near_the_least, 7), mixed(drawn_from({0, 1, -1}), near_the_least, 7));
}

TEST(matmul, is_right_where_terms_cancel) {
  check_data(spread_over(-6, 2), spread_over(-6, 2), cancel_all_but(0, 0));
  check_data(spread_over(-6, 6), spread_over(-6, 6), cancel_all_but(2, 0x1p-12));
  check_data(spread_over(-6, 6), spread_over(-6, 6), cancel_all_but(2, 0x1p-45));
  check_data(across_the_range, across_the_range, cancel_all_but(1, 0x1p-9));
}

TEST(matmul, is_right_at_the_ends_of_the_range) {
  check_data(across_the_range, across_the_range);
  check_data(near_the_least, spread_over(-3, 3));
  check_data(near_the_least, near_the_least);
  const entry_maker huge = [](philox_sequence& random, std::size_t count, dtype type) {
    return spread(random, count, format_of(type).max_exponent() - 2,
                  format_of(type).max_exponent());
  };
  check_data(huge, spread_over(-4, -1));
}

TEST(matmul, is_right_with_infinities_and_nans) {
  const entry_maker usual = drawn_from({1, 2, 0.5, 3, 1, 2, 0, -1});
  check_data(mixed(usual, drawn_from({infinity, infinity, -infinity, NAN, -NAN}), 12), usual);
  check_data(usual, mixed(usual, drawn_from({infinity, -infinity, NAN}), 200));
}

TEST(matmul, is_right_across_every_cut) {
  const entry_maker usual = spread_over(-5, 1);
  for (const dtype type : {dtype::bf16, dtype::f32, dtype::f64}) {
    for (const product_case& shape : {product_case{type, 203, 401, 67},
                                      {type, 9, 40, 1100},
                                      {type, 1, 4133, 130},
                                      {type, 1, 9, 4200},
                                      {type, 150, 300, 1},
                                      {type, 3, 0, 70},
                                      {type, 1, 0, 64},
                                      {type, 0, 3, 2}}) {
      check_product(made_case(shape, usual, usual, type == dtype::f32), type, 12);
    }
  }
  product_case cancelling =
      made_case({dtype::f32, 20, 1200, 10}, across_the_range, across_the_range, false);
  cancel_all_but(2, 0x1p-9)(cancelling);
  check_product(cancelling, dtype::f32, 12);
}

TEST(matmul, gives_a_row_the_same_bits_in_any_batch) {
  const product_case all =
      made_case({dtype::f32, 30, 100, 130}, spread_over(-8, 2), spread_over(-8, 2), false);
  for (const bool exact : {false, true}) {
    const std::vector<double> whole = multiplied(all, exact, dtype::f32, {});
    for (std::size_t rows = 1; rows < all.m; ++rows) {
      product_case last = all;
      last.m = rows;
      last.a.erase(last.a.begin(), last.a.end() - std::ptrdiff_t(rows * all.k));
      EXPECT_TRUE(
          all_same_bits(multiplied(last, exact, dtype::f32, {.b = matrix_layouts[rows % 2]}),
                        {whole.end() - std::ptrdiff_t(rows * all.n), whole.end()}));
    }
  }
}

TEST(matmul, broadcasts_batches_and_the_bias) {
  // Three rows in each of 2×1 matrices, times four matrices of two columns.
  std::vector<float> a(std::size_t{2} * 3 * 5);
  std::vector<float> b(std::size_t{4} * 5 * 2);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = float(i % 7) - 3;
  for (std::size_t i = 0; i < b.size(); ++i) b[i] = float(i % 11) - 4;
  const float bias[] = {100, 200};
  std::vector<double> out(std::size_t{2} * 4 * 3 * 2);
  exact_matmul<double, float>({a.data(), {2, 1, 3, 5}}, {b.data(), {4, 5, 2}},
                              {out.data(), {2, 4, 3, 2}}, {}, {bias, {2}});
  for (std::size_t e = 0; e < out.size(); ++e) {
    double expected = bias[e % 2];
    for (std::size_t t = 0; t < 5; ++t)
      expected += a[e / 24 * 15 + e / 2 % 3 * 5 + t] * b[e / 6 % 4 * 10 + t * 2 + e % 2];
    EXPECT_TRUE(same_bits(out[e], expected)) << e;
  }
  // A vector on the right, with a bias for each matrix.
  std::vector<float> column(6);
  fused_matmul<float, float>({a.data(), {2, 3, 5}}, {b.data(), {5}, {2}}, {column.data(), {2, 3}},
                             {}, {bias, {2, 1}});
  for (std::size_t e = 0; e < column.size(); ++e) {
    float expected = bias[e / 3];
    for (std::size_t t = 0; t < 5; ++t) expected += a[e * 5 + t] * b[2 * t];
    EXPECT_TRUE(same_bits(column[e], expected)) << e;
  }
}

TEST(matmul, shows_both_shapes_when_they_do_not_fit) {
  const auto message = [](const std::vector<std::size_t>& a, const std::vector<std::size_t>& b) {
    try {
      matmul_shape(a, b);
    } catch (const std::invalid_argument& refused) {
      return std::string(refused.what());
    }
    return std::string();
  };
  EXPECT_EQ(message({3, 4}, {5, 6}),
            "cannot multiply shapes (3, 4) and (5, 6): a row of the first has 4 values, and a "
            "column of the second 5");
  EXPECT_EQ(message({2, 1, 4}, {3, 4, 1}),
            "cannot multiply shapes (2, 1, 4) and (3, 4, 1): batches of 2 and 3 cannot be "
            "broadcast together");
  EXPECT_EQ(message({}, {4}),
            "cannot multiply shapes () and (4,): a factor needs at least one axis");
  float x[4] = {};
  EXPECT_THROW((exact_matmul<float, float>({x, {1, 2}}, {x, {2, 1}}, {x + 2, {2}})),
               std::invalid_argument);
  EXPECT_THROW(
      (exact_matmul<float, float>({x, {1, 2}}, {x, {2, 1}}, {x + 2, {1, 1}}, {}, {x, {2}})),
      std::invalid_argument);
}

// No release may change these. They were found with Python's fractions.
TEST(matmul, keeps_the_frozen_bits_of_fused_in_any_rounding_mode) {
  const double x[] = {0.1, 0.7, -0.3};
  const double y[] = {0.7, 0.2, 0.7};
  double entry = 0;
  std::fesetround(FE_UPWARD);
  const auto dot = fused_dot<double, double>(x, y);
  fused_matmul<double, double>({x, {3}}, {y, {3}}, {&entry});
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(same_bits(dot, 0x1.eb851eb851eb8p-57));
  EXPECT_TRUE(same_bits(entry, dot));
  exact_matmul<double, double>({x, {3}}, {y, {3}}, {&entry});
  EXPECT_TRUE(same_bits(entry, 1.9428902930940238e-17));
}

}  // namespace
}  // namespace sumscope::test
