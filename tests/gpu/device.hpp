// Running the library's kernels from a test, on whichever CUDA run time is linked.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

#include "gpu_kernels/launch.hpp"
#include "support/bits.hpp"
#include "support/samples.hpp"

namespace sumscope::test {

inline void check(int status) {
  if (status != 0) throw std::runtime_error(cudaGetErrorString(static_cast<cudaError_t>(status)));
}

class needs_gpu : public testing::Test {
  void SetUp() override {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) GTEST_SKIP() << "there is no GPU";
  }
};

/// Starts `lead` bytes into its allocation and ends with it, so that the interpreter traps any
/// overrun.
class device_memory {
 public:
  explicit device_memory(std::size_t bytes, std::size_t lead = 0) : lead_(lead) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, std::max<std::size_t>(lead + bytes, 1)));
    memory_.reset(memory);
  }

  explicit device_memory(values x, std::size_t offset = 0)
      : device_memory(x.bytes(), offset * size_of(x.type)) {
    if (x.count != 0) check(cudaMemcpy(as<void>(), x.data, x.bytes(), cudaMemcpyHostToDevice));
  }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(memory_.get()) + lead_);
  }

  /// The bits of `count` elements.
  std::vector<std::uint64_t> read(dtype type, std::size_t count) const {
    array_buffer host(type, count);
    check(cudaMemcpy(host.data(), as<void>(), host.view().bytes(), cudaMemcpyDeviceToHost));
    std::vector<std::uint64_t> bits(count);
    with_type(type, [&]<class T>(T) {
      std::transform(host.as<T>(), host.as<T>() + count, bits.begin(), bits_of<T>);
    });
    return bits;
  }

 private:
  std::unique_ptr<void, cudaError_t (*)(void*)> memory_{nullptr, cudaFree};
  std::size_t lead_;
};

struct gpu_case {
  dtype result;
  gpu::launch_shape shape = {};
  std::size_t offset = 0;
  std::uint64_t rows = 1;
  std::uint64_t inner = 1;
};

/// Runs `launcher` along the middle axis of `x`, taken as [rows][columns][inner], and compares each
/// result's bits with `expected` of its terms.
template <class Launcher, class Oracle>
testing::AssertionResult rows_match(Launcher launcher, values x, const gpu_case& c,
                                    Oracle expected) {
  const std::uint64_t sums = c.rows * c.inner;
  const std::uint64_t columns = x.count / sums;
  const device_memory input(x, c.offset);
  const device_memory output(sums * size_of(c.result));
  const gpu::row_sums work{input.as<void>(), x.type,  c.rows,  columns, output.as<void>(),
                           c.result,         c.shape, nullptr, c.inner};
  std::size_t bytes = 0;
  check(launcher(nullptr, bytes, work));
  const device_memory scratch(bytes, x.count % 16);
  check(launcher(scratch.as<void>(), bytes, work));
  const std::vector<std::uint64_t> got = output.read(c.result, sums);

  array_buffer terms(x.type, columns);
  const auto slice = [&](std::uint64_t index) {
    if (c.inner == 1) return x.part(index * columns, columns);
    const std::uint64_t first = index / c.inner * columns * c.inner + index % c.inner;
    with_type(x.type, [&]<class T>(T) {
      const T* const from = x.as<T>();
      T* const to = terms.as<T>();
      for (std::uint64_t i = 0; i < columns; ++i) to[i] = from[first + i * c.inner];
    });
    return terms.view();
  };
  for (std::uint64_t index = 0; index < sums; ++index) {
    const double right = expected(slice(index));
    if (got[index] != to_bits(right, c.result)) {
      return testing::AssertionFailure()
             << "got " << hex_text(to_double(got[index], c.result)) << ", expected "
             << hex_text(right) << " for sum " << index << " of " << c.rows << " x " << columns
             << " x " << c.inner << " " << name_of(x.type) << " to " << name_of(c.result)
             << ", grid " << c.shape.grid << ", block " << c.shape.block << ", offset " << c.offset;
    }
  }
  return testing::AssertionSuccess();
}

inline constexpr gpu::launch_shape launch_shapes[] = {
    {0, 0}, {1, 1}, {3, 7}, {1, 32}, {2, 33}, {5, 96}, {0, 100}, {40, 256}, {2, 1000}, {3, 1024}};

/// Every mixture of special values that a sum treats differently.
inline std::vector<std::vector<double>> special_inputs(dtype type, std::size_t count) {
  const double largest = to_double(format_of(type).infinity() - 1, type);
  const double least = to_double(1, type);
  std::vector<std::vector<double>> inputs;
  philox_sequence random(count);
  for (const std::vector<double>& few : std::vector<std::vector<double>>{{},
                                                                         {0.0},
                                                                         {1, -1},
                                                                         {least, 3 * least},
                                                                         {largest, largest},
                                                                         {INFINITY},
                                                                         {-HUGE_VAL, 5},
                                                                         {INFINITY, -HUGE_VAL},
                                                                         {NAN}}) {
    inputs.emplace_back(count, -0.0);
    for (const double value : few) inputs.back()[random.below(count)] = value;
  }
  return inputs;
}

}  // namespace sumscope::test
