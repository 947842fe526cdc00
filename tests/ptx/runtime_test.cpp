#include <gtest/gtest.h>

#include "base/philox.hpp"
#include "ptx/device_array.hpp"
#include "ptx/samples/samples.hpp"
#include "ptx/simulator.hpp"
#include "support/bits.hpp"

namespace sumscope::ptx {
namespace {

using test::same_bits;

/// Small whole numbers, which every order sums exactly.
template <class Stored, class Sum, class Encode>
void check_cub(Encode encode_value) {
  philox_sequence random(3);
  for (const std::int64_t n : {0, 1, 33, 4096, 4097, 200'003}) {
    for (const std::int64_t offset : {0, 1}) {
      reset({.seed = random.next(), .multiprocessors = 1});
      std::vector<Stored> values(offset, encode_value(1000));
      std::int64_t expected = 0;
      for (std::int64_t i = 0; i < n; ++i) {
        const int value = static_cast<int>(random.below(65)) - 30;
        values.push_back(encode_value(value));
        expected += value;
      }
      const device_array x(values);
      const device_array<Sum> sum(1);
      std::size_t bytes = 0;
      require(samples::cub_sum(nullptr, bytes, x.data() + offset, sum.data(), n, nullptr));
      const device_array<char> scratch(bytes);
      require(samples::cub_sum(scratch.data(), bytes, x.data() + offset, sum.data(), n, nullptr));
      EXPECT_TRUE(same_bits(sum.read()[0], static_cast<double>(expected))) << n << '+' << offset;
      EXPECT_GT(read_counters().thread_instructions, static_cast<std::uint64_t>(n));
    }
  }
}

TEST(cub, sums_f32) {
  check_cub<float, float>([](int x) { return static_cast<float>(x); });
}

TEST(cub, sums_f64) {
  check_cub<double, double>([](int x) { return static_cast<double>(x); });
}

TEST(cub, sums_f16_through_an_iterator) {
  check_cub<std::uint16_t, float>(
      [](int x) { return static_cast<std::uint16_t>(to_bits(x, dtype::f16)); });
}

TEST(graphs, replay_without_allocating_or_waiting) {
  reset();
  constexpr int n = 10'000;
  const device_array x(std::vector(n, 1.0F));
  const device_array sum(std::vector(1, -1.0F));
  std::size_t bytes = 0;
  require(samples::cub_sum(nullptr, bytes, x.data(), sum.data(), n, nullptr));
  const device_array<char> scratch(bytes);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  require(cudaStreamCreate(&stream));

  reset();
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  require(cudaMemsetAsync(x.data(), 0, sizeof(float), stream));
  require(samples::cub_sum(scratch.data(), bytes, x.data(), sum.data(), n, stream));
  require(cudaStreamEndCapture(stream, &graph));
  EXPECT_EQ(read_counters().launches, 0);
  EXPECT_EQ(read_counters().allocations, 0);
  EXPECT_EQ(read_counters().synchronizations, 0);
  EXPECT_TRUE(same_bits(sum.read()[0], -1));
  EXPECT_EQ(read_counters().synchronizations, 1);

  require(cudaGraphInstantiate(&executable, graph, 0));
  require(cudaGraphDestroy(graph));
  for (const float value : {2.0F, 3.0F}) {
    const std::vector values(n, value);
    require(cudaMemcpy(x.data(), values.data(), n * sizeof(float), cudaMemcpyHostToDevice));
    require(cudaGraphLaunch(executable, stream));
    EXPECT_TRUE(same_bits(sum.read()[0], (n - 1) * value));
  }
  EXPECT_EQ(read_counters().launches, 4);
  require(cudaGraphExecDestroy(executable));
  require(cudaStreamDestroy(stream));
}

TEST(graphs, allocating_or_waiting_spoils_a_capture) {
  reset();
  cudaStream_t stream = nullptr;
  require(cudaStreamCreate(&stream));
  const device_array<char> byte(1);
  void* pointer = nullptr;
  const std::pair<std::function<cudaError_t()>, cudaError_t> offences[] = {
      {[&] { return cudaMalloc(&pointer, 8); }, cudaErrorStreamCaptureUnsupported},
      {[&] { return cudaFree(byte.data()); }, cudaErrorStreamCaptureUnsupported},
      {[&] { return cudaStreamSynchronize(stream); }, cudaErrorStreamCaptureUnsupported},
      {cudaDeviceSynchronize, cudaErrorStreamCaptureUnsupported},
      {[&] { return cudaMemset(byte.data(), 0, 1); }, cudaErrorStreamCaptureImplicit},
  };
  for (const auto& [offence, code] : offences) {
    cudaGraph_t graph = nullptr;
    require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EXPECT_EQ(offence(), code);
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
  }
  require(cudaStreamDestroy(stream));
}

TEST(launches, illegal_shapes_are_refused_and_the_error_clears) {
  reset();
  const device_array<float> out(128);
  const std::pair<dim3, dim3> shapes[] = {
      {0, 1}, {1, 0}, {1, 1025}, {1, {32, 33}}, {1U << 31, 1}, {{1, 65536}, 1}, {1, {1, 1, 65}}};
  for (const auto& [grid, block] : shapes) {
    EXPECT_EQ(run(samples::read_unwritten, grid, block, 256, out.data()),
              cudaErrorInvalidConfiguration);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidConfiguration);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  }
  EXPECT_EQ(run(samples::read_unwritten, 1, 65, 512, out.data()), cudaErrorInvalidValue);
  EXPECT_EQ(read_counters().launches, 0);
}

TEST(launches, large_shared_memory_is_asked_for_and_limits_occupancy) {
  reset();
  require(cudaDeviceReset());
  const device_array<float> out(128);
  const auto* kernel = reinterpret_cast<const void*>(samples::read_unwritten);
  const auto allow = [&](int bytes) {
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  };
  EXPECT_EQ(run(samples::read_unwritten, 1, 64, 48 << 10, out.data()), cudaErrorInvalidValue);
  EXPECT_EQ(allow(227 << 10), cudaErrorInvalidValue);
  EXPECT_EQ(allow(100 << 10), cudaSuccess);
  EXPECT_EQ(run(samples::read_unwritten, 1, 64, 100 << 10, out.data()), cudaSuccess);
  int blocks = 0;
  require(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 64, 100 << 10));
  EXPECT_EQ(blocks, 2);
  require(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
      &blocks, reinterpret_cast<const void*>(samples::tree_sum), 256, 0));
  EXPECT_EQ(blocks, 8);
}

TEST(device, memory_is_aligned_limited_and_checked) {
  reset({.memory_bytes = 1000});
  const device_array<char> held(600);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(held.data()) % 512, 256);
  std::size_t available = 0;
  std::size_t total = 0;
  require(cudaMemGetInfo(&available, &total));
  EXPECT_EQ(available, 400);
  EXPECT_EQ(total, 1000);
  void* more = nullptr;
  EXPECT_EQ(cudaMalloc(&more, 401), cudaErrorMemoryAllocation);
  EXPECT_STREQ(cudaGetErrorString(cudaGetLastError()), "out of memory");
  char host[601] = {};
  EXPECT_EQ(cudaMemcpy(held.data(), host, 601, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(held.data(), host, 600, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(held.data() + 1), cudaErrorInvalidValue);
  EXPECT_EQ(read_counters().allocations, 3);
}

TEST(device, says_that_it_is_simulated_and_tells_no_time) {
  reset({.multiprocessors = 7});
  cudaDeviceProp properties{};
  require(cudaGetDeviceProperties(&properties, 0));
  EXPECT_TRUE(std::string_view(properties.name).starts_with("Simulated"));
  EXPECT_EQ(properties.multiProcessorCount, 7);
  cudaEvent_t event = nullptr;
  require(cudaEventCreate(&event));
  require(cudaEventRecord(event, nullptr));
  float milliseconds = 0;
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, event, event), cudaErrorNotSupported);
  require(cudaEventDestroy(event));
}

TEST(device, can_be_absent) {
  int count = -1;
  reset({.device = presence::no_driver});
  EXPECT_EQ(cudaGetDeviceCount(&count), cudaErrorInsufficientDriver);
  EXPECT_EQ(count, -1);
  reset({.device = presence::no_device});
  EXPECT_EQ(cudaGetDeviceCount(&count), cudaErrorNoDevice);
  EXPECT_EQ(count, 0);
}

/// Exits with the multiprocessor count, or with the error that hides it.
[[noreturn]] void report_device() {
  int count = 0;
  const cudaError_t status = cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0);
  std::_Exit(status == cudaSuccess ? count : status);
}

TEST(device, follows_the_environment) {
  // This style starts the program afresh, so the variables are read again.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("SUMSCOPE_PTX_SMS", "9", 1);
  EXPECT_EXIT(report_device(), testing::ExitedWithCode(9), "");
  setenv("SUMSCOPE_PTX_DEVICE", "no-driver", 1);
  EXPECT_EXIT(report_device(), testing::ExitedWithCode(cudaErrorInsufficientDriver), "");
  setenv("SUMSCOPE_PTX_SMS", "0", 1);
  EXPECT_DEATH(report_device(), "SUMSCOPE_PTX_SMS must be a whole number from 1 up");
  unsetenv("SUMSCOPE_PTX_SMS");
  unsetenv("SUMSCOPE_PTX_DEVICE");
}

}  // namespace
}  // namespace sumscope::ptx
