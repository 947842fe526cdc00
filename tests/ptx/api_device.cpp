// The run time's calls about the device, versions and errors.
#include <cstdio>
#include <utility>

#include "ptx/runtime.hpp"

using namespace sumscope::ptx;

namespace {

cudaDeviceProp properties_of(const settings& chosen) {
  cudaDeviceProp p{};
  std::snprintf(p.name, sizeof p.name, "Simulated GPU (PTX interpreter)");
  p.major = 9;
  p.multiProcessorCount = chosen.multiprocessors;
  p.totalGlobalMem = chosen.memory_bytes;
  p.totalConstMem = 64 << 10;
  p.l2CacheSize = chosen.l2_bytes;
  p.warpSize = warp_size;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = limits::block_threads;
  p.maxThreadsDim[2] = limits::block_depth;
  p.maxGridSize[0] = limits::grid_width;
  p.maxGridSize[1] = p.maxGridSize[2] = limits::grid_height;
  p.maxThreadsPerMultiProcessor = limits::multiprocessor_threads;
  p.maxBlocksPerMultiProcessor = limits::multiprocessor_blocks;
  p.regsPerBlock = p.regsPerMultiprocessor = limits::multiprocessor_registers;
  p.sharedMemPerBlock = limits::block_shared;
  p.sharedMemPerBlockOptin = limits::block_shared_opt_in;
  p.sharedMemPerMultiprocessor = limits::multiprocessor_shared;
  p.reservedSharedMemPerBlock = limits::reserved_shared;
  p.unifiedAddressing = p.canMapHostMemory = p.memoryPoolsSupported = 1;
  return p;
}

struct error_text {
  cudaError_t code;
  const char* name;
  const char* text;
};

#define SUMSCOPE_ERROR(code, text) {code, #code, text}
constexpr error_text error_texts[] = {
    SUMSCOPE_ERROR(cudaSuccess, "no error"),
    SUMSCOPE_ERROR(cudaErrorInvalidValue, "invalid argument"),
    SUMSCOPE_ERROR(cudaErrorMemoryAllocation, "out of memory"),
    SUMSCOPE_ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    SUMSCOPE_ERROR(cudaErrorInvalidSymbol, "invalid device symbol"),
    SUMSCOPE_ERROR(cudaErrorInsufficientDriver,
                   "CUDA driver version is insufficient for CUDA runtime version"),
    SUMSCOPE_ERROR(cudaErrorMissingConfiguration, "__global__ function call is not configured"),
    SUMSCOPE_ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
    SUMSCOPE_ERROR(cudaErrorNoDevice, "no CUDA-capable device is detected"),
    SUMSCOPE_ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    SUMSCOPE_ERROR(cudaErrorNoKernelImageForDevice,
                   "no kernel image is available for execution on the device"),
    SUMSCOPE_ERROR(cudaErrorInvalidPtx, "a PTX JIT compilation failed"),
    SUMSCOPE_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    SUMSCOPE_ERROR(cudaErrorIllegalState, "the operation cannot be performed in the present state"),
    SUMSCOPE_ERROR(cudaErrorIllegalAddress, "an illegal memory access was encountered"),
    SUMSCOPE_ERROR(cudaErrorLaunchOutOfResources, "too many resources requested for launch"),
    SUMSCOPE_ERROR(cudaErrorAssert, "device-side assert triggered"),
    SUMSCOPE_ERROR(cudaErrorIllegalInstruction, "an illegal instruction was encountered"),
    SUMSCOPE_ERROR(cudaErrorMisalignedAddress, "misaligned address"),
    SUMSCOPE_ERROR(cudaErrorInvalidAddressSpace,
                   "operation not supported on global/shared address space"),
    SUMSCOPE_ERROR(cudaErrorLaunchFailure, "unspecified launch failure"),
    SUMSCOPE_ERROR(cudaErrorNotSupported, "operation not supported"),
    SUMSCOPE_ERROR(cudaErrorStreamCaptureUnsupported,
                   "operation not permitted when stream is capturing"),
    SUMSCOPE_ERROR(cudaErrorStreamCaptureInvalidated,
                   "operation failed due to a previous error during capture"),
    SUMSCOPE_ERROR(cudaErrorStreamCaptureImplicit,
                   "operation would make the legacy stream depend on a capturing blocking stream"),
    SUMSCOPE_ERROR(cudaErrorCapturedEvent,
                   "operation not permitted on an event last recorded in a capturing stream"),
    SUMSCOPE_ERROR(cudaErrorUnknown, "unknown error"),
};
#undef SUMSCOPE_ERROR

error_text text_of(cudaError_t code) {
  for (const error_text& known : error_texts) {
    if (known.code == code) return known;
  }
  return {code, "unrecognized error code", "unrecognized error code"};
}

}  // namespace

// The parameters of the run time's functions are named in the project's style, not the header's.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).text; }

cudaError_t cudaPeekAtLastError() {
  return query([](runtime&) { return last_error(); });
}

/// A kernel's fault shows only once another call has met it, and then it cannot be cleared.
cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  const std::lock_guard lock(the_runtime().mutex);
  if (error != the_runtime().sticky_error) last_error() = cudaSuccess;
  return error;
}

cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }

cudaError_t cudaDriverGetVersion(int* version) {
  const std::lock_guard lock(the_runtime().mutex);
  const bool installed = the_runtime().device.chosen.device != presence::no_driver;
  return give(version, installed ? CUDART_VERSION : 0);
}

cudaError_t cudaGetDeviceCount(int* count) {
  const cudaError_t result = query([&](runtime&) { return give(count, 1); });
  // With no driver the real call leaves the count unwritten too.
  if (result == cudaErrorNoDevice) give(count, 0);
  return result;
}

cudaError_t cudaGetDevice(int* device) {
  return query([&](runtime&) { return give(device, 0); });
}

cudaError_t cudaSetDevice(int device) {
  return query([&](runtime&) { return device == 0 ? cudaSuccess : cudaErrorInvalidDevice; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return query([&](runtime& r) {
    return device == 0 ? give(properties, properties_of(r.device.chosen)) : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return query([&](runtime& r) {
    if (device != 0) return cudaErrorInvalidDevice;
    const cudaDeviceProp p = properties_of(r.device.chosen);
    const std::pair<cudaDeviceAttr, int> attributes[] = {
        {cudaDevAttrComputeCapabilityMajor, p.major},
        {cudaDevAttrComputeCapabilityMinor, p.minor},
        {cudaDevAttrMultiProcessorCount, p.multiProcessorCount},
        {cudaDevAttrTotalConstantMemory, p.totalConstMem},
        {cudaDevAttrL2CacheSize, p.l2CacheSize},
        {cudaDevAttrWarpSize, p.warpSize},
        {cudaDevAttrMaxThreadsPerBlock, p.maxThreadsPerBlock},
        {cudaDevAttrMaxBlockDimX, p.maxThreadsDim[0]},
        {cudaDevAttrMaxBlockDimY, p.maxThreadsDim[1]},
        {cudaDevAttrMaxBlockDimZ, p.maxThreadsDim[2]},
        {cudaDevAttrMaxGridDimX, p.maxGridSize[0]},
        {cudaDevAttrMaxGridDimY, p.maxGridSize[1]},
        {cudaDevAttrMaxGridDimZ, p.maxGridSize[2]},
        {cudaDevAttrMaxThreadsPerMultiProcessor, p.maxThreadsPerMultiProcessor},
        {cudaDevAttrMaxBlocksPerMultiprocessor, p.maxBlocksPerMultiProcessor},
        {cudaDevAttrMaxRegistersPerBlock, p.regsPerBlock},
        {cudaDevAttrMaxRegistersPerMultiprocessor, p.regsPerMultiprocessor},
        {cudaDevAttrMaxSharedMemoryPerBlock, p.sharedMemPerBlock},
        {cudaDevAttrMaxSharedMemoryPerBlockOptin, p.sharedMemPerBlockOptin},
        {cudaDevAttrMaxSharedMemoryPerMultiprocessor, p.sharedMemPerMultiprocessor},
        {cudaDevAttrReservedSharedMemoryPerBlock, p.reservedSharedMemPerBlock},
        {cudaDevAttrUnifiedAddressing, p.unifiedAddressing},
        {cudaDevAttrCanMapHostMemory, p.canMapHostMemory},
        {cudaDevAttrMemoryPoolsSupported, p.memoryPoolsSupported},
        {cudaDevAttrCooperativeLaunch, 0},
        {cudaDevAttrManagedMemory, 0},
        // Zero, so that no peak bandwidth can be worked out for a device that has none.
        {cudaDevAttrClockRate, 0},
        {cudaDevAttrMemoryClockRate, 0},
        {cudaDevAttrGlobalMemoryBusWidth, 0},
    };
    for (const auto& [known, answer] : attributes) {
      if (known == attribute) return give(value, answer);
    }
    return cudaErrorInvalidValue;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return call([](runtime& r) {
    ++r.device.counted.synchronizations;
    return r.interrupt_captures(true);
  });
}

cudaError_t cudaDeviceReset() {
  return query([](runtime& r) {
    r.device.memory.release_all();
    for (ptx_module& loaded : r.modules) loaded.unload();
    for (auto& [host, symbol] : r.symbols) symbol.dynamic_shared_limit = -1;
    r.streams = {{cudaStreamPerThread, stream()}};
    r.graphs.clear();
    r.events.clear();
    return r.sticky_error = last_error() = cudaSuccess;
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
