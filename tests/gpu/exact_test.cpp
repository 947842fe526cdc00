#include "gpu/device.hpp"
#include "model/reference.hpp"
#include "support/vectors.hpp"

namespace sumscope::test {
namespace {

class gpu_exact : public needs_gpu {};

auto launcher(ending op) {
  return [op](void* scratch, std::size_t& bytes, const gpu::row_sums& work) {
    return gpu::launch_exact(scratch, bytes, work, op == ending::mean);
  };
}

testing::AssertionResult equals_reference(values x, const gpu_case& c, ending op = ending::sum) {
  const model_ptr m = reference_model({c.result, c.result, op});
  return rows_match(launcher(op), x, c, [&](values row) { return m->result(row); });
}

// The whole range of the type, and all but the smallest terms cancel, so that any lost bit shows.
std::vector<double> wide_and_cancelling(dtype type, std::size_t count, std::uint64_t seed) {
  const format f = format_of(type);
  philox_sequence random(seed);
  std::vector<double> x = spread(random, count, f.quantum_exponent(), f.max_exponent());
  for (std::size_t i = 0; i < count / 2; ++i) x[count - 1 - i] = -x[i];
  const int low = f.quantum_exponent() + static_cast<int>(seed % 9);
  for (std::size_t i = 0; i < std::min<std::size_t>(count, 2); ++i) {
    x[i] = spread(random, 1, low, low + f.precision)[0];
    x[count - 1 - i] = to_double(seed % 5, type);
  }
  if (count % 2 == 1) x[count / 2] = to_double(3, type);
  return x;
}

TEST_F(gpu_exact, lengths_and_offsets) {
  std::vector<std::size_t> lengths = {2047, 2048, 2049, 4095, 4096, 4103, 8192, 8207, 70001};
  for (std::size_t n = 0; n <= 300; n += n < 20 ? 1 : 31) lengths.push_back(n);
  for (const std::size_t n : lengths) {
    for (const dtype type : all_dtypes) {
      // A launch shape leads to the bins.
      for (const gpu::launch_shape shape : {gpu::launch_shape{}, {0, 256}}) {
        ASSERT_TRUE(equals_reference(typed(order_sensitive(n, n), type).view(), {type, shape}));
        ASSERT_TRUE(equals_reference(typed(wide_and_cancelling(type, n, n), type).view(),
                                     {dtype::f64, shape, 1 + n % 7}));
      }
    }
  }
}

TEST_F(gpu_exact, every_launch_shape) {
  for (const dtype type : all_dtypes) {
    const array_buffer x = typed(wide_and_cancelling(type, 45678, 1), type);
    for (const gpu::launch_shape shape : launch_shapes) {
      ASSERT_TRUE(equals_reference(x.view(), {dtype::f64, shape, shape.block % 3}));
    }
  }
}

// Alone in its row, each value must come back as it went in. That visits every bin and shift.
TEST_F(gpu_exact, every_exponent) {
  for (const dtype type : all_dtypes) {
    const format f = format_of(type);
    std::vector<double> numbers;
    for (std::uint64_t bits = f.implicit_bit() - 1; bits < f.infinity(); bits += f.implicit_bit()) {
      numbers.push_back(to_double(bits | (numbers.size() % 3 == 0 ? f.sign_bit() : 0), type));
    }
    ASSERT_TRUE(rows_match(launcher(ending::sum), typed(numbers, type).view(),
                           {type, {4, 2}, 0, numbers.size()}, [](values row) { return row[0]; }));
  }
}

// One thread takes more of the heaviest terms than a bin could hold for f16, bf16 and f64.
TEST_F(gpu_exact, bins_are_flushed_before_they_overflow) {
  const std::pair<dtype, int> heaviest_fields[] = {
      {dtype::f16, 23}, {dtype::bf16, 127}, {dtype::f32, 128}, {dtype::f64, 1008}};
  for (const auto& [type, field] : heaviest_fields) {
    const double heaviest = to_double(format_of(type).implicit_bit() * (field + 1) - 1, type);
    for (const double term : {heaviest, -heaviest}) {
      ASSERT_TRUE(
          equals_reference(typed(std::vector(70003, term), type).view(), {dtype::f64, {1, 1}, 1}));
    }
  }
}

TEST_F(gpu_exact, rows_means_and_result_types) {
  int round = 0;
  for (const dtype type : all_dtypes) {
    for (const auto& [rows, columns] : {std::pair{20, 3}, {3, 9001}, {3, 0}}) {
      const array_buffer x =
          typed(order_sensitive(3, static_cast<std::size_t>(rows) * columns), type);
      for (const gpu::launch_shape shape : {gpu::launch_shape{}, {2, 64}, {14, 8}}) {
        ASSERT_TRUE(equals_reference(
            x.view(), {all_dtypes[round % 4], shape, 0, static_cast<std::uint64_t>(rows)},
            round % 5 < 2 ? ending::mean : ending::sum));
        ++round;
      }
    }
  }
  EXPECT_TRUE(equals_reference(typed(order_sensitive(4, 4200), dtype::f16).view(),
                               {dtype::f32, {0, 2}, 0, 2100}));
}

TEST_F(gpu_exact, special_values) {
  for (const dtype type : all_dtypes) {
    for (const std::size_t count : {3, 1500}) {
      for (const std::vector<double>& numbers : special_inputs(type, count)) {
        ASSERT_TRUE(equals_reference(typed(numbers, type).view(), {type, {3, 4}, 1}));
      }
    }
  }
}

// Terms for [rows][length][inner], with each sum's from `terms(index)`.
template <class Terms>
array_buffer along_axis(dtype type, std::size_t rows, std::size_t length, std::size_t inner,
                        Terms terms) {
  std::vector<double> x(rows * length * inner);
  for (std::size_t index = 0; index < rows * inner; ++index) {
    const std::vector<double> slice = terms(index);
    for (std::size_t i = 0; i < length; ++i) {
      x[(index / inner * length + i) * inner + index % inner] = slice[i];
    }
  }
  return typed(x, type);
}

// The true sum is half way between two results, or off it by a term far below both bounds' reach.
std::vector<double> near_a_tie(dtype type, std::size_t count, std::uint64_t seed) {
  const int top = std::min(format_of(type).max_exponent() - 1, 100);
  const int precision = format_of(default_accumulator(type)).precision;
  philox_sequence random(seed);
  const double sign = random.below(2) == 0 ? 1 : -1;
  std::vector<double> x(count, -0.0);
  const double terms[] = {std::ldexp(1, top), std::ldexp(1, top - precision),
                          (static_cast<double>(random.below(3)) - 1) * to_double(1, type),
                          std::ldexp(static_cast<double>(random.below(2)), top - precision + 1)};
  for (std::size_t i = 0; i < std::min(count, std::size(terms)); ++i) x[i] = sign * terms[i];
  for (std::size_t i = count; i > 1; --i) std::swap(x[i - 1], x[random.below(i)]);
  return x;
}

// Sums that the bounds settle lie beside sums that they leave open, in one warp.
array_buffer mixed_sums(dtype type, std::size_t rows, std::size_t length, std::size_t inner) {
  return along_axis(type, rows, length, inner, [&](std::size_t index) {
    const std::uint64_t seed = index + length;
    if (length == 0 || seed % 5 < 2) return order_sensitive(seed, length);
    if (seed % 5 == 2) return wide_and_cancelling(type, length, seed);
    if (seed % 5 == 3) return near_a_tie(type, length, seed);
    const std::vector<std::vector<double>> special = special_inputs(type, length);
    return special[seed / 5 % special.size()];
  });
}

struct extent {
  std::size_t rows;
  std::size_t length;
  std::size_t inner;
};

TEST_F(gpu_exact, every_kind_of_shape) {
  constexpr extent extents[] = {
      {300, 1, 1}, {300, 3, 1},  {70, 16, 1}, {50, 129, 1}, {47, 768, 1}, {6, 4099, 1}, {1, 2, 600},
      {1, 7, 301}, {2, 100, 36}, {45, 9, 3},  {3, 700, 4},  {1, 1000, 6}, {2, 9000, 3}, {2, 0, 5}};
  std::size_t turn = 0;
  for (const auto [rows, length, inner] : extents) {
    for (const dtype type : all_dtypes) {
      const array_buffer x = mixed_sums(type, rows, length, inner);
      ASSERT_TRUE(equals_reference(x.view(), {default_accumulator(type), {}, 0, rows, inner}));
      ++turn;
      ASSERT_TRUE(equals_reference(x.view(), {all_dtypes[turn / 3 % 4], {}, turn % 7, rows, inner},
                                   turn % 3 == 0 ? ending::sum : ending::mean));
    }
  }
}

// Up to 4,096 sums go through the bins, and more through the bounds.
TEST_F(gpu_exact, columns_at_every_launch_shape) {
  std::size_t turn = 0;
  for (const auto [rows, length, inner] : {extent{2, 150, 70}, {1, 2100, 3}, {2, 2, 2052}}) {
    for (const gpu::launch_shape shape : launch_shapes) {
      const dtype type = all_dtypes[++turn % 4];
      ASSERT_TRUE(equals_reference(mixed_sums(type, rows, length, inner).view(),
                                   {default_accumulator(type), shape, 0, rows, inner}));
    }
  }
}

// Each of these has an addition that overflows, though the sum need not.
TEST_F(gpu_exact, overflow_that_comes_back) {
  for (const dtype type : all_dtypes) {
    const double largest = to_double(format_of(type).infinity() - 1, type);
    const double half_ulp = (largest - to_double(format_of(type).infinity() - 2, type)) / 2;
    for (const std::vector<double>& numbers : {std::vector{largest, largest, -largest},
                                               {largest, half_ulp, -to_double(1, type)},
                                               {largest, half_ulp, 0},
                                               {-3 * half_ulp, largest, 0},
                                               {largest, largest, largest}}) {
      for (const ending op : {ending::sum, ending::mean}) {
        ASSERT_TRUE(equals_reference(typed(numbers, type).view(), {type}, op));
      }
    }
  }
}

TEST_F(gpu_exact, public_vectors) {
  SKIP_WITHOUT_PUBLIC_DATA();
  int tried = 0;
  for (const sum_vector& v : public_sum_vectors()) {
    if (v.count > 40000 || (v.divisor != 1 && v.divisor < v.count) || v.divisor > 40000) continue;
    // A quotient is the mean of that many terms.
    std::vector<double> numbers = v.expanded();
    if (v.divisor != 1) numbers.resize(v.divisor, -0.0);
    for (const gpu::launch_shape shape : {gpu::launch_shape{}, {2, 32}}) {
      EXPECT_TRUE(rows_match(launcher(v.divisor == 1 ? ending::sum : ending::mean),
                             typed(numbers, v.type).view(), {v.type, shape},
                             [&](values) { return v.expected; }))
          << v.name;
    }
    ++tried;
  }
  EXPECT_GT(tried, 1000);
}

}  // namespace
}  // namespace sumscope::test
