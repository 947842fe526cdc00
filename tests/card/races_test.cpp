// Races within a launch, between launches and between streams.
#include <future>

#include "card/faulty_kernels.hpp"
#include "card/stress.hpp"

namespace sumscope::test {
namespace {

using doctor::count_wrong_runs;
using doctor::repeated_kernel;
using ptx::require;

class races : public stress {
 protected:
  /// Calls `use(kernel, text)` for each kernel, type and kind of shape.
  template <class Use>
  static void for_each_kernel(Use use) {
    const std::uint64_t n = sized(500'009, 9001);
    const slices shapes[] = {{{}, 1, n, 1},     {{}, 3, n / 3, 1},     {{}, n / 128, 128, 1},
                             {{}, 1, n / 3, 3}, {{}, 1, n / 260, 260}, {{}, n / 900, 100, 9}};
    for (const std::string_view name : kernel_names()) {
      for (const dtype type : all_dtypes) {
        const plan p = plan_of(name, type, on_card());
        for (const slices& shape : std::span(shapes).first(takes_any_shape(p) ? 6 : 1)) {
          use(repeated_kernel::of(device_task_of(p).which, work_of(p, shape)), describe(p, shape));
        }
      }
    }
  }
};

/// It does not wait for the default stream, so work that strays there is out of order.
class own_stream {
 public:
  own_stream() { require(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  ~own_stream() { cudaStreamDestroy(handle); }
  own_stream(const own_stream&) = delete;
  own_stream& operator=(const own_stream&) = delete;

  /// `kernel`, with each run made by `queue(enqueue)` on this stream.
  template <class Queue>
  repeated_kernel carry(repeated_kernel kernel, Queue queue) const {
    kernel.work.stream = handle;
    kernel.enqueue = [this, queue, plain = kernel.enqueue](const gpu::row_sums& work,
                                                           void* scratch) {
      require(cudaStreamSynchronize(nullptr));
      queue([&] { plain(work, scratch); });
      require(cudaStreamSynchronize(handle));
    };
    return kernel;
  }

  cudaStream_t handle = nullptr;
};

TEST_F(races, none_shows_in_many_runs) {
  for_each_kernel([](const repeated_kernel& kernel, const std::string& text) {
    EXPECT_EQ(count_wrong_runs(kernel, sized(400, 2)), 0U) << text;
  });
}

TEST_F(races, a_captured_graph_can_be_launched_twice) {
  const own_stream stream;
  const auto through_graph = [&](auto enqueue) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    require(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal));
    enqueue();
    require(cudaStreamEndCapture(stream.handle, &graph));
    require(cudaGraphInstantiate(&replay, graph, 0));
    for (int i = 0; i < 2; ++i) require(cudaGraphLaunch(replay, stream.handle));
    require(cudaGraphExecDestroy(replay));
    require(cudaGraphDestroy(graph));
  };
  for_each_kernel([&](const repeated_kernel& kernel, const std::string& text) {
    EXPECT_EQ(count_wrong_runs(stream.carry(kernel, through_graph), sized(4, 1)), 0U) << text;
  });
}

TEST_F(races, streams_that_run_at_once_do_not_meet) {
  for_each_kernel([](const repeated_kernel& kernel, const std::string& text) {
    std::vector<std::future<std::uint64_t>> wrong(sized(4, 2));
    for (std::uint64_t i = 0; i < wrong.size(); ++i) {
      // The number of runs seeds the terms, so each stream has its own.
      wrong[i] = std::async(std::launch::async, [&, runs = sized(4, 1) + i] {
        const own_stream stream;
        const auto in_a_burst = [](auto enqueue) {
          for (std::uint64_t k = 0; k < sized(8, 1); ++k) enqueue();
        };
        return count_wrong_runs(stream.carry(kernel, in_a_burst), runs);
      });
    }
    for (auto& count : wrong) EXPECT_EQ(count.get(), 0U) << text;
  });
}

class planted : public stress {
 protected:
  // More blocks than any card holds at once, so block 0 cannot be the last to finish.
  static gpu::row_sums work() {
    const auto grid = static_cast<std::uint32_t>(sized(40'000, 100));
    return {.columns = std::uint64_t{grid} * 200, .shape = {grid, 128}};
  }
};

TEST_F(planted, an_early_read_is_seen_though_repeats_would_hide_it) {
  repeated_kernel kernel{work(), work().shape.grid * sizeof(float), 0,
                         [](const gpu::row_sums& placed, void* scratch) {
                           require(cudaError_t(launch_without_waiting(placed, scratch)));
                         }};
  // More than half, so it is seen with the last run's sums in the scratch memory, as with NaNs.
  EXPECT_GT(count_wrong_runs(kernel, 10), 5U);

  kernel.enqueue = [once = kernel.enqueue](const gpu::row_sums& placed, void* scratch) {
    once(placed, scratch);
    once(placed, scratch);
  };
  EXPECT_EQ(count_wrong_runs(kernel, 10), 0U);
}

TEST_F(planted, a_lost_update_is_seen) {
  const repeated_kernel kernel{work(), 1, 0, [](const gpu::row_sums& placed, void* /*scratch*/) {
                                 require(cudaError_t(launch_with_lost_updates(placed)));
                               }};
  EXPECT_GT(count_wrong_runs(kernel, 10), 0U);
}

// For compute-sanitizer to find. The interpreter's own test of it is in tests/gpu_common.
TEST_F(planted, DISABLED_a_missing_barrier) {
  const ptx::device_array<float> x(std::vector(1000, 1.0F));
  const ptx::device_array<float> sums(2);
  EXPECT_EQ(
      launch_without_barrier({x.data(), dtype::f32, 1, 1000, sums.data(), dtype::f32, {2, 256}}),
      cudaSuccess);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

}  // namespace
}  // namespace sumscope::test
