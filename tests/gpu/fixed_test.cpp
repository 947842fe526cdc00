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
  const array_buffer x = typed(order_sensitive(2, std::size_t{2048} * 1027 + 5), dtype::f32);
  EXPECT_TRUE(equals_model(x.view(), {dtype::f64}));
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

TEST_F(gpu_fixed, special_values) {
  for (const dtype type : all_dtypes) {
    for (const std::size_t count : {3, 8200}) {
      for (const std::vector<double>& numbers : special_inputs(type, count)) {
        ASSERT_TRUE(equals_model(typed(numbers, type).view(), {default_accumulator(type)}));
      }
    }
  }
}

}  // namespace
}  // namespace sumscope::test
