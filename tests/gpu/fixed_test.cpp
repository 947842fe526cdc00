#include "gpu/device.hpp"
#include "model/cpu_orders.hpp"

namespace sumscope::test {
namespace {

class gpu_fixed : public needs_gpu {};

testing::AssertionResult equals_model(values x, const gpu_case& c) {
  const model_ptr m = fixed_model({c.result, c.result});
  return rows_match(gpu::launch_fixed, x, c, [&](values row) { return m->result(row); });
}

TEST_F(gpu_fixed, lengths_and_offsets) {
  std::vector<std::size_t> lengths = {1023, 1024, 1025, 2047,  2048, 2049,
                                      4095, 4096, 4097, 12289, 70001};
  for (std::size_t n = 0; n <= 300; n += n < 10 ? 1 : 7) lengths.push_back(n);
  for (const std::size_t n : lengths) {
    for (const dtype type : all_dtypes) {
      const array_buffer x = typed(order_sensitive(n, n), type);
      ASSERT_TRUE(equals_model(x.view(), {default_accumulator(type)}));
      ASSERT_TRUE(equals_model(x.view(), {default_accumulator(type), {}, 1 + n % 7}));
      ASSERT_TRUE(equals_model(x.view(), {dtype::f64, {}, n % 2 * 3}));
    }
  }
}

TEST_F(gpu_fixed, every_launch_shape) {
  for (const dtype type : all_dtypes) {
    const array_buffer x = typed(order_sensitive(1, 45678), type);
    for (const gpu::launch_shape shape : launch_shapes) {
      ASSERT_TRUE(equals_model(x.view(), {default_accumulator(type), shape}));
      ASSERT_TRUE(equals_model(x.view(), {dtype::f64, shape}));
    }
  }
}

TEST_F(gpu_fixed, more_tiles_than_one_join_takes) {
  const array_buffer x = typed(order_sensitive(2, std::size_t{2048} * 515 + 5), dtype::f32);
  // The join's blocks follow the launch's: one of several warps, and then two levels of one warp.
  EXPECT_TRUE(equals_model(x.view(), {dtype::f64, {0, 1024}}));
  EXPECT_TRUE(equals_model(x.view(), {dtype::f64, {0, 32}}));
}

TEST_F(gpu_fixed, a_row_is_the_same_in_any_batch) {
  for (const dtype type : all_dtypes) {
    for (const auto& [rows, columns] : {std::pair{70, 3}, {9, 4096}, {5, 9001}, {3, 0}}) {
      const array_buffer x =
          typed(order_sensitive(3, static_cast<std::size_t>(rows) * columns), type);
      for (const gpu::launch_shape shape : {gpu::launch_shape{}, {2, 64}, {1, 5}}) {
        ASSERT_TRUE(equals_model(
            x.view(), {default_accumulator(type), shape, 0, static_cast<std::uint64_t>(rows)}));
      }
    }
  }
}

// Odd widths put the rows at every distance from a 16-byte boundary.
TEST_F(gpu_fixed, rows_of_every_width_and_alignment) {
  for (const dtype type : all_dtypes) {
    for (const std::size_t columns : {1,   2,   7,   9,   16,  17,  31,  33,   63,   64,   65,
                                      127, 128, 129, 197, 257, 511, 513, 2047, 4095, 4097, 13001}) {
      const std::uint64_t rows = columns < 40 ? 300 : columns < 600 ? 70 : 9;
      const array_buffer x = typed(order_sensitive(columns, rows * columns), type);
      ASSERT_TRUE(equals_model(x.view(), {default_accumulator(type), {}, columns % 3, rows}));
    }
  }
}

TEST_F(gpu_fixed, enough_rows_to_fill_a_card) {
  const array_buffer x = typed(order_sensitive(5, std::size_t{343} * 8195), dtype::bf16);
  EXPECT_TRUE(equals_model(x.view(), {dtype::f32, {}, 0, 343}));
}

struct extents {
  std::uint64_t outer, length, inner;
};

TEST_F(gpu_fixed, a_column_has_the_bits_of_its_terms_alone) {
  constexpr extents shapes[] = {{1, 0, 5},    {2, 1, 8},    {1, 2, 2056}, {70, 5, 8},
                                {3, 33, 67},  {2, 64, 72},  {1, 129, 40}, {3, 197, 3},
                                {1, 600, 72}, {1, 700, 35}, {1, 500, 33}, {1, 4096, 8},
                                {2, 4097, 2}, {2, 9001, 8}, {1, 40000, 3}};
  for (const dtype type : all_dtypes) {
    for (const auto [outer, length, inner] : shapes) {
      const array_buffer x = typed(order_sensitive(length, outer * length * inner), type);
      ASSERT_TRUE(equals_model(x.view(), {default_accumulator(type), {}, 0, outer, inner}));
      const dtype other = length % 2 == 0 ? dtype::f64 : default_accumulator(type);
      ASSERT_TRUE(equals_model(x.view(), {other, {}, 1, outer, inner}));
    }
  }
}

TEST_F(gpu_fixed, columns_at_every_launch_shape) {
  for (const auto [outer, length, inner] : {extents{2, 4200, 3}, {3, 20, 40}}) {
    const array_buffer x = typed(order_sensitive(4, outer * length * inner), dtype::f32);
    for (const gpu::launch_shape shape : launch_shapes) {
      ASSERT_TRUE(equals_model(x.view(), {dtype::f32, shape, 0, outer, inner}));
    }
    ASSERT_TRUE(equals_model(x.view(), {dtype::f32, {1, 0}, 0, outer, inner}));
  }
}

TEST_F(gpu_fixed, special_values) {
  for (const dtype type : all_dtypes) {
    for (const std::size_t count : {3, 8200}) {
      for (const std::vector<double>& numbers : special_inputs(type, count)) {
        const array_buffer x = typed(numbers, type);
        ASSERT_TRUE(equals_model(x.view(), {default_accumulator(type)}));
        ASSERT_TRUE(
            equals_model(x.view(), {default_accumulator(type), {}, 0, 1, count == 3 ? 3U : 8U}));
      }
    }
  }
}

}  // namespace
}  // namespace sumscope::test
