// The GPU as the `cuda` backend sees it, in plain C++. A program links one implementation: the CUDA
// run time's, the same source on the PTX interpreter, or no_device.cpp. Failures throw `error`.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "gpu_kernels/common/kernel.hpp"
#include "gpu_kernels/launch.hpp"

namespace sumscope::gpu {

struct cub_build {
  std::string version;  ///< `3.0`; empty in a build without CUDA
  bool has_gpu_to_gpu = false;
};

cub_build built_cub();

struct card {
  unsigned architecture = 0;  ///< 90 for compute capability 9.0
  /// What the code that it runs was compiled for, which is what CUB tunes by.
  unsigned kernel_architecture = 0;
  unsigned sms = 0;
  std::uint64_t l2_bytes = 0;
};

/// The first card that CUDA_VISIBLE_DEVICES leaves, or why none can be used.
std::variant<card, std::string> find_card();

/// What is slower to ask for.
struct card_details {
  std::string name;
  std::uint64_t memory_bytes = 0;
  std::uint64_t free_bytes = 0;
  std::string driver;  ///< the newest CUDA version that it supports
  std::string runtime;
};

card_details describe_card();

struct release_memory {
  void operator()(std::byte* data) const;
};
using memory = std::unique_ptr<std::byte, release_memory>;

/// Aligned to 256 bytes, and never null.
memory allocate(std::size_t bytes);

void clear(void* to, std::size_t bytes);

enum class direction : std::uint8_t { to_device, to_host, on_device };

/// A copy to the host waits for the kernels, and reports their faults.
void copy(void* to, const void* from, std::size_t bytes, direction way);

struct launch_request {
  kernel which;
  /// Only `fixed` and `exact` take more than one row. The output of `atomic` must lie in an aligned
  /// 4 bytes that are all the caller's.
  row_sums work;
  bool mean = false;  ///< for `exact`
};

std::size_t scratch_bytes(const launch_request& request);

/// Queues the work. `scratch` comes from `allocate`, and is cleared before its first use.
void enqueue(const launch_request& request, void* scratch, std::size_t scratch_bytes);

/// The seconds that the card spent on what `work` queued, by CUDA events, if it can tell.
std::optional<double> time_on_card(const std::function<void()>& work);

}  // namespace sumscope::gpu
