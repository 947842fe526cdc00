#include "gpu_kernels/common/device.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "gpu_kernels/common/launch.hpp"

namespace sumscope::gpu {
namespace {

// Also clears the error, which CUB would otherwise find later and take for its own.
std::string take_error(int code) {
  cudaGetLastError();
  const auto failure = static_cast<cudaError_t>(code);
  return fmt::format("{} ({})", cudaGetErrorString(failure), cudaGetErrorName(failure));
}

void require(int code, std::string_view activity) {
  if (code == cudaSuccess) return;
  throw error(fmt::format("CUDA failed while {}: {}; --backend model needs no GPU", activity,
                          take_error(code)));
}

std::string version_text(cudaError_t (*get)(int*)) {
  int version = 0;
  get(&version);
  return version == 0 ? "" : fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string why_no_card(cudaError_t code) {
  const std::string cause = take_error(code);
  if (code == cudaErrorNoDevice) return "the NVIDIA driver finds no GPU";
  if (code != cudaErrorInsufficientDriver) return "CUDA cannot start: " + cause;
  const std::string driver = version_text(cudaDriverGetVersion);
  if (driver.empty()) return "no NVIDIA driver is installed";
  return fmt::format("the NVIDIA driver supports CUDA {}, and this build needs {}.0", driver,
                     CUDART_VERSION / 1000);
}

unsigned attribute(cudaDeviceAttr which) {
  int device = 0;
  int value = 0;
  require(cudaGetDevice(&device), "asking about the GPU");
  require(cudaDeviceGetAttribute(&value, which, device), "asking about the GPU");
  return static_cast<unsigned>(value);
}

double mebibytes(std::size_t bytes) { return static_cast<double>(bytes) * 0x1p-20; }

int dispatch(const launch_request& request, void* scratch, std::size_t& bytes) {
  switch (request.which) {
    case kernel::cub: return launch_cub(scratch, bytes, request.work);
    case kernel::cub_gpu_to_gpu: return launch_cub_gpu_to_gpu(scratch, bytes, request.work);
    case kernel::fixed: return launch_fixed(scratch, bytes, request.work);
    case kernel::exact: return launch_exact(scratch, bytes, request.work, request.mean);
    default: return launch_common(request.which, scratch, bytes, request.work);
  }
}

void require_launch(int code, launch_shape shape) {
  if (code != cudaErrorInvalidConfiguration && code != cudaErrorLaunchOutOfResources) {
    require(code, "launching a kernel");
    return;
  }
  const auto text = [](std::uint32_t x) { return x == 0 ? "default" : std::to_string(x); };
  throw error(fmt::format(
      "this GPU cannot launch the kernel with grid={} and block={}: {}; choose others with --at",
      text(shape.grid), text(shape.block), take_error(code)));
}

class event {
 public:
  event() { require(cudaEventCreate(&handle_), "making an event"); }
  ~event() { cudaEventDestroy(handle_); }
  event(const event&) = delete;
  event& operator=(const event&) = delete;

  void record() { require(cudaEventRecord(handle_), "timing a kernel"); }

  std::optional<double> seconds_since(const event& start) const {
    require(cudaEventSynchronize(handle_), "running a kernel");
    float milliseconds = 0;
    const cudaError_t code = cudaEventElapsedTime(&milliseconds, start.handle_, handle_);
    if (code == cudaErrorNotSupported) {
      cudaGetLastError();
      return std::nullopt;
    }
    require(code, "timing a kernel");
    return milliseconds / 1e3;
  }

 private:
  cudaEvent_t handle_ = nullptr;
};

}  // namespace

std::variant<card, std::string> find_card() {
  int count = 0;
  const cudaError_t counted = cudaGetDeviceCount(&count);
  if (counted != cudaSuccess || count == 0) {
    return why_no_card(counted == cudaSuccess ? cudaErrorNoDevice : counted);
  }
  card found{.architecture = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                             attribute(cudaDevAttrComputeCapabilityMinor),
             .sms = attribute(cudaDevAttrMultiProcessorCount),
             .l2_bytes = attribute(cudaDevAttrL2CacheSize)};
  // This is the first call to need a context, so it also finds a card that is full or taken.
  const int code = find_kernel_architecture(found.kernel_architecture);
  if (code == cudaErrorUnsupportedPtxVersion) {
    cudaGetLastError();
    return fmt::format(
        "this build has no machine code for sm_{0}, and a driver for CUDA {1} cannot compile the "
        "PTX of CUDA {2}: update the driver, or build with -DCMAKE_CUDA_ARCHITECTURES={0}",
        found.architecture, version_text(cudaDriverGetVersion),
        version_text(cudaRuntimeGetVersion));
  }
  if (code != cudaSuccess) {
    return fmt::format("this sm_{} GPU cannot load the kernels: {}", found.architecture,
                       take_error(code));
  }
  return found;
}

card_details describe_card() {
  int device = 0;
  cudaDeviceProp properties{};
  std::size_t free = 0;
  std::size_t total = 0;
  require(cudaGetDevice(&device), "asking about the GPU");
  require(cudaGetDeviceProperties(&properties, device), "asking about the GPU");
  require(cudaMemGetInfo(&free, &total), "asking about the GPU");
  return {+properties.name, total, free, version_text(cudaDriverGetVersion),
          version_text(cudaRuntimeGetVersion)};
}

void release_memory::operator()(std::byte* data) const { cudaFree(data); }

memory allocate(std::size_t bytes) {
  void* data = nullptr;
  const cudaError_t code = cudaMalloc(&data, std::max<std::size_t>(bytes, 1));
  if (code == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    const card_details now = describe_card();
    throw error(
        fmt::format("too little GPU memory: {:.1f} MiB are needed, and {:.1f} of {:.1f} MiB are "
                    "free; --backend model needs none",
                    mebibytes(bytes), mebibytes(now.free_bytes), mebibytes(now.memory_bytes)));
  }
  require(code, "allocating memory");
  return memory(static_cast<std::byte*>(data));
}

void clear(void* to, std::size_t bytes) {
  if (bytes != 0) require(cudaMemset(to, 0, bytes), "clearing memory");
}

void copy(void* to, const void* from, std::size_t bytes, direction way) {
  if (bytes == 0) return;
  if (way == direction::to_host) {
    require(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost), "running a kernel");
    return;
  }
  const bool uploads = way == direction::to_device;
  require(cudaMemcpy(to, from, bytes, uploads ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToDevice),
          "copying the data");
}

std::size_t scratch_bytes(const launch_request& request) {
  std::size_t bytes = 0;
  require_launch(dispatch(request, nullptr, bytes), request.work.shape);
  return bytes;
}

void enqueue(const launch_request& request, void* scratch, std::size_t scratch_bytes) {
  require_launch(dispatch(request, scratch, scratch_bytes), request.work.shape);
}

std::optional<double> time_on_card(const std::function<void()>& work) {
  event start;
  event stop;
  start.record();
  work();
  stop.record();
  return stop.seconds_since(start);
}

}  // namespace sumscope::gpu
