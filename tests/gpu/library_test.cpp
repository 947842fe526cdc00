// The installed interface, as a framework would call it.
#include <sumscope/gpu.hpp>
#include <sumscope/sum.hpp>

#include "gpu/device.hpp"

namespace sumscope::test {
namespace {

class gpu_library : public needs_gpu {};

TEST_F(gpu_library, a_captured_graph_replays_with_the_bits_of_the_cpu) {
  for (const dtype type : all_dtypes) {
    with_type(type, [&]<class T>(T) {
      using result = gpu::result_of<T>;
      constexpr std::size_t count = 70000;
      const device_memory input(count * sizeof(T));
      const device_memory output(2 * sizeof(result));
      std::size_t fixed_bytes = 0;
      std::size_t exact_bytes = 0;
      check(gpu::fixed_sum<T>(nullptr, fixed_bytes, nullptr, nullptr, count));
      check(gpu::exact_sum<T>(nullptr, exact_bytes, nullptr, nullptr, count));
      std::size_t bytes = std::max(fixed_bytes, exact_bytes);
      const device_memory scratch(bytes);

      cudaStream_t stream = nullptr;
      cudaGraph_t graph = nullptr;
      cudaGraphExec_t replay = nullptr;
      check(cudaStreamCreate(&stream));
      check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
      check(gpu::fixed_sum(scratch.as<void>(), bytes, input.as<T>(), output.as<result>(), count,
                           stream));
      check(gpu::exact_sum(scratch.as<void>(), bytes, input.as<T>(), output.as<result>() + 1, count,
                           stream));
      check(cudaStreamEndCapture(stream, &graph));
      check(cudaGraphInstantiate(&replay, graph, 0));
      for (const std::uint64_t seed : {1, 2}) {
        const array_buffer x = typed(order_sensitive(seed, count), type);
        check(
            cudaMemcpy(input.as<void>(), x.view().data, x.view().bytes(), cudaMemcpyHostToDevice));
        check(cudaGraphLaunch(replay, stream));
        check(cudaStreamSynchronize(stream));
        const std::span<const T> terms(x.view().as<T>(), count);
        EXPECT_EQ(
            output.read(dtype_of<result>, 2),
            (std::vector<std::uint64_t>{bits_of(fixed_sum(terms)), bits_of(exact_sum(terms))}));
      }
      check(cudaGraphExecDestroy(replay));
      check(cudaGraphDestroy(graph));
      check(cudaStreamDestroy(stream));
    });
  }
}

TEST_F(gpu_library, rows_columns_and_middle_axes_take_their_sizes_in_order) {
  const std::vector<float> x = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048};
  const device_memory input(values::of<float>(x));
  const auto gives = [&](const std::vector<float>& expected, auto sum, auto... sizes) {
    const device_memory output(expected.size() * sizeof(float));
    std::size_t bytes = 0;
    check(sum(nullptr, bytes, nullptr, nullptr, sizes..., nullptr));
    const device_memory scratch(bytes);
    check(sum(scratch.as<void>(), bytes, input.as<float>(), output.as<float>(), sizes..., nullptr));
    return std::ranges::equal(output.read(dtype::f32, expected.size()), expected, {}, {},
                              bits_of<float>);
  };
  for (const auto sum : {gpu::fixed_row_sums<float>, gpu::exact_row_sums<float>}) {
    EXPECT_TRUE(gives({15, 240, 3840}, sum, 3, 4));
  }
  for (const auto sum : {gpu::fixed_column_sums<float>, gpu::exact_column_sums<float>}) {
    EXPECT_TRUE(gives({273, 546, 1092, 2184}, sum, 3, 4));
  }
  for (const auto sum : {gpu::fixed_axis_sums<float>, gpu::exact_axis_sums<float>}) {
    EXPECT_TRUE(gives({9, 18, 36, 576, 1152, 2304}, sum, 2, 2, 3));
  }
}

TEST_F(gpu_library, bad_arguments_give_error_codes) {
  const device_memory memory(1 << 20);
  auto* const scratch = memory.as<float>();
  auto* const output = scratch + 2048;
  auto* const input = scratch + 4096;
  const auto* const misaligned = reinterpret_cast<const float*>(memory.as<char>() + 20001);
  for (const auto sum : {gpu::fixed_axis_sums<float>, gpu::exact_axis_sums<float>}) {
    std::size_t bytes = 0;
    EXPECT_EQ(sum(nullptr, bytes, nullptr, nullptr, 0, 0, 1, nullptr), cudaSuccess);
    EXPECT_GT(bytes, 0U);
    EXPECT_EQ(sum(scratch, bytes, input, output, 1, 100000, 1, nullptr), cudaErrorInvalidValue);
    bytes = 8192;
    EXPECT_EQ(sum(scratch, bytes, nullptr, nullptr, 0, 5, 1, nullptr), cudaSuccess);
    EXPECT_EQ(sum(scratch, bytes, nullptr, nullptr, 5, 5, 0, nullptr), cudaSuccess);
    const auto refuses = [&](const float* from, float* to) {
      return sum(scratch, bytes, from, to, 2, 10, 3, nullptr) == cudaErrorInvalidValue;
    };
    EXPECT_TRUE(refuses(nullptr, output));
    EXPECT_TRUE(refuses(input, nullptr));
    EXPECT_TRUE(refuses(misaligned, output));
    EXPECT_TRUE(refuses(input, input + 59));
    EXPECT_FALSE(refuses(input, input + 60));
    EXPECT_TRUE(refuses(input, input - 5));
    EXPECT_FALSE(refuses(input, input - 6));
    EXPECT_TRUE(refuses(input, scratch));
    EXPECT_TRUE(refuses(scratch, output));
    EXPECT_EQ(sum(nullptr, bytes, input, output, 1ULL << 40, 1ULL << 40, 1, nullptr),
              cudaErrorInvalidValue);
    EXPECT_EQ(sum(nullptr, bytes, input, output, 1 << 22, 1 << 22, 1 << 22, nullptr),
              cudaErrorInvalidValue);
  }
}

TEST_F(gpu_library, scratch_for_the_largest_shape_serves_any_other) {
  for (const auto sum : {gpu::fixed_axis_sums<double>, gpu::exact_axis_sums<double>}) {
    const auto needed = [&](std::uint64_t outer, std::uint64_t length, std::uint64_t inner) {
      std::size_t bytes = 0;
      check(sum(nullptr, bytes, nullptr, nullptr, outer, length, inner, nullptr));
      return bytes;
    };
    constexpr std::uint64_t sizes[] = {0, 1, 2, 64, 2048, 2049, 5000, 600000};
    for (std::size_t i = 1; i < std::size(sizes); ++i) {
      for (const std::uint64_t a : sizes) {
        for (const std::uint64_t b : sizes) {
          SCOPED_TRACE(testing::Message() << sizes[i] << " with " << a << " and " << b);
          ASSERT_GE(needed(sizes[i], a, b), needed(sizes[i - 1], a, b));
          ASSERT_GE(needed(a, sizes[i], b), needed(a, sizes[i - 1], b));
          ASSERT_GE(needed(a, b, sizes[i]), needed(a, b, sizes[i - 1]));
        }
      }
    }
  }
}

TEST_F(gpu_library, scratch_sizes_follow_64_bit_counts) {
  std::size_t bytes = 0;
  check(gpu::fixed_sum<float>(nullptr, bytes, nullptr, nullptr, 1ULL << 34));
  EXPECT_EQ(bytes, 4 * ((1U << 22) + (1U << 14) + (1U << 6)) + 16);
}

}  // namespace
}  // namespace sumscope::test
