// Registration of what nvcc embeds in a program, launches, and questions about kernels. The names
// that start with two underscores are private to nvcc's generated code, as of CUDA 12 and 13.
#include <fmt/format.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <cstring>

#include "ptx/runtime.hpp"

using namespace sumscope::ptx;

namespace {

template <class T>
T field(const char* bytes, std::size_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes + offset, sizeof value);
  return value;
}

/// The uncompressed PTX in a fat binary, or nothing. NVIDIA does not document this layout: a header
/// and then entries, each with a header that gives its kind, its own size and its payload's.
std::string_view embedded_ptx(const void* wrapper) {
  constexpr std::uint32_t magic = 0xba55ed50;
  constexpr std::uint16_t ptx_kind = 1;
  const auto* binary = field<const char*>(static_cast<const char*>(wrapper), 8);
  if (field<std::uint32_t>(binary, 0) != magic) return {};
  const char* entry = binary + field<std::uint16_t>(binary, 6);
  for (const char* end = entry + field<std::uint64_t>(binary, 8); entry < end;) {
    const std::string_view payload(entry + field<std::uint32_t>(entry, 4),
                                   field<std::uint64_t>(entry, 8));
    const std::string_view text = payload.substr(0, payload.find('\0'));
    if (field<std::uint16_t>(entry, 0) == ptx_kind &&
        text.find("\n.address_size 64\n") != std::string_view::npos) {
      return text;
    }
    entry = payload.data() + payload.size();
  }
  return {};
}

void register_symbol(void** handle, const void* host, const char* name) {
  const std::lock_guard lock(the_runtime().mutex);
  the_runtime().symbols.emplace(host, registered{reinterpret_cast<ptx_module*>(handle), name});
}

/// Calls `body(runtime, registration, program)` if `host` names a kernel.
template <class Body>
cudaError_t with_kernel(const void* host, Body body) {
  return call([&](runtime& r) {
    const auto found = r.symbols.find(host);
    if (found == r.symbols.end()) return cudaErrorInvalidDeviceFunction;
    registered& entry = found->second;
    const program* kernel = nullptr;
    try {
      kernel = &entry.source->kernel(entry.name);
    } catch (const fault& cause) {
      const std::string name = boost::core::demangle(std::string(entry.name).c_str());
      throw fault(fmt::format("{}\n  in kernel {}", cause.what(), name), cause.code);
    }
    return body(r, entry, *kernel);
  });
}

int dynamic_shared_limit(const registered& entry, const program& kernel) {
  if (entry.dynamic_shared_limit >= 0) return entry.dynamic_shared_limit;
  return std::max(0, limits::block_shared - static_cast<int>(kernel.shared_bytes));
}

int blocks_per_multiprocessor(const runtime& r, const registered& entry, const program& kernel,
                              unsigned threads, std::size_t dynamic_shared) {
  if (threads > kernel.max_threads ||
      dynamic_shared > static_cast<std::size_t>(dynamic_shared_limit(entry, kernel))) {
    return 0;
  }
  const auto rounded = [](std::size_t x, std::size_t unit) {
    return static_cast<int>((x + unit - 1) / unit * unit);
  };
  const std::size_t shared = kernel.shared_bytes + dynamic_shared + limits::reserved_shared;
  return std::min(
      {limits::multiprocessor_blocks, limits::multiprocessor_threads / rounded(threads, warp_size),
       limits::multiprocessor_registers / r.device.chosen.registers / rounded(threads, warp_size),
       limits::multiprocessor_shared / rounded(shared, 128)});
}

bool is_legal(const launch_shape& shape) {
  const auto within = [](dim3 size, unsigned x, unsigned y, unsigned z) {
    return size.x - 1 < x && size.y - 1 < y && size.z - 1 < z;
  };
  return within(shape.grid, limits::grid_width, limits::grid_height, limits::grid_height) &&
         within(shape.block, limits::block_threads, limits::block_threads, limits::block_depth) &&
         shape.threads() <= limits::block_threads;
}

/// As on a card, a kernel's fault is not the result of its launch but of the calls after it.
void execute(runtime& r, const ptx_module& source, launch grid, int blocks_each) {
  try {
    run_grid(grid, static_cast<std::uint64_t>(blocks_each) * r.device.chosen.multiprocessors);
  } catch (const located_fault& stopped) {
    r.fail(stopped.cause.code,
           fmt::format("{}\n  in block {}, thread {} of kernel {}\n  at PTX line {}: {}",
                       stopped.cause.what(), stopped.block, stopped.thread,
                       boost::core::demangle(grid.kernel.name.c_str()), stopped.line,
                       source.line(stopped.line)));
  }
}

struct configuration {
  launch_shape shape;
  cudaStream_t queue;
};

/// A stack, since the arguments of one `<<<>>>` may launch another kernel.
thread_local std::vector<configuration> configurations;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaLaunchKernel(const void* host, dim3 grid, dim3 block, void** arguments,
                             size_t dynamic_shared, cudaStream_t queue) {
  return with_kernel(host, [&](runtime& r, const registered& entry, const program& kernel) {
    const launch_shape shape{grid, block, dynamic_shared};
    if (!is_legal(shape)) return cudaErrorInvalidConfiguration;
    const int blocks = blocks_per_multiprocessor(r, entry, kernel, shape.threads(), dynamic_shared);
    if (blocks == 0) return cudaErrorInvalidValue;
    std::vector<std::byte> parameters(kernel.parameter_bytes);
    for (std::size_t i = 0; i < kernel.parameters; ++i) {
      const variable& parameter = kernel.variables[i];
      std::memcpy(&parameters[parameter.storage], arguments[i], parameter.size);
    }
    return r.enqueue(queue, [&r, &entry, &kernel, shape, parameters, blocks]() mutable {
      execute(r, *entry.source, {r.device, kernel, shape, parameters, r.device.counted.launches++},
              blocks);
    });
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* host,
                                void** arguments) {
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    if (config->attrs[i].id != cudaLaunchAttributeProgrammaticStreamSerialization) {
      return call([](runtime&) { return cudaErrorNotSupported; });
    }
  }
  return cudaLaunchKernel(host, config->gridDim, config->blockDim, arguments,
                          config->dynamicSmemBytes, config->stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* host) {
  return with_kernel(host, [&](runtime& r, const registered& entry, const program& kernel) {
    cudaFuncAttributes found{};
    found.sharedSizeBytes = kernel.shared_bytes;
    found.localSizeBytes = kernel.local_bytes;
    found.maxThreadsPerBlock = static_cast<int>(kernel.max_threads);
    found.numRegs = r.device.chosen.registers;
    found.ptxVersion = found.binaryVersion = 90;
    found.maxDynamicSharedSizeBytes = dynamic_shared_limit(entry, kernel);
    found.preferredShmemCarveout = cudaSharedmemCarveoutDefault;
    return give(attributes, found);
  });
}

cudaError_t cudaFuncSetAttribute(const void* host, cudaFuncAttribute attribute, int value) {
  return with_kernel(host, [&](runtime&, registered& entry, const program& kernel) {
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) {
      return value >= -1 && value <= 100 ? cudaSuccess : cudaErrorInvalidValue;
    }
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaErrorNotSupported;
    if (value < 0 || value + kernel.shared_bytes > limits::block_shared_opt_in) {
      return cudaErrorInvalidValue;
    }
    entry.dynamic_shared_limit = value;
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* host,
                                                          int threads, size_t dynamic_shared) {
  return with_kernel(host, [&](runtime& r, const registered& entry, const program& kernel) {
    if (threads <= 0) return cudaErrorInvalidValue;
    return give(blocks, blocks_per_multiprocessor(r, entry, kernel, threads, dynamic_shared));
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* host,
                                                                   int threads,
                                                                   size_t dynamic_shared,
                                                                   unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, host, threads, dynamic_shared);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  runtime& r = the_runtime();
  const std::lock_guard lock(r.mutex);
  return reinterpret_cast<void**>(&r.modules.emplace_back(embedded_ptx(wrapper), r.device.memory));
}

// Modules are read on first use and kept to the end, so these have nothing to do.
void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}
void __cudaUnregisterFatBinary(void** /*handle*/) {}
char __cudaInitModule(void** /*handle*/) { return 1; }

void __cudaRegisterFunction(void** handle, const char* host, char* /*device*/, const char* name,
                            int /*thread_limit*/, uint3* /*thread*/, uint3* /*block*/,
                            dim3* /*block_size*/, dim3* /*grid_size*/, int* /*warp_size*/) {
  register_symbol(handle, host, name);
}

void __cudaRegisterVar(void** handle, char* host, char* /*device*/, const char* name,
                       int /*external*/, size_t /*size*/, int /*constant*/, int /*global*/) {
  register_symbol(handle, host, name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t dynamic_shared,
                                     cudaStream_t queue) {
  configurations.push_back({{grid, block, dynamic_shared}, queue});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* dynamic_shared,
                                       void* queue) {
  if (configurations.empty()) return last_error() = cudaErrorMissingConfiguration;
  const configuration top = configurations.back();
  configurations.pop_back();
  *grid = top.shape.grid;
  *block = top.shape.block;
  *dynamic_shared = top.shape.dynamic_shared;
  *static_cast<cudaStream_t*>(queue) = top.queue;
  return cudaSuccess;
}

/// A kernel's handle is the address of its host stub.
cudaError_t __cudaGetKernel(const void** kernel, const void* host) { return give(kernel, host); }

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t dynamic_shared, cudaStream_t queue) {
  return cudaLaunchKernel(kernel, grid, block, arguments, dynamic_shared, queue);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
