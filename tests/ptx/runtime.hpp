// The state behind the stand-in CUDA run time. Work runs as soon as it is enqueued, unless its
// stream is being captured.
#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "ptx/machine.hpp"
#include "ptx/module.hpp"

namespace sumscope::ptx {

/// The limits of compute capability 9.0.
namespace limits {
inline constexpr int block_threads = 1024;
inline constexpr int block_depth = 64;
inline constexpr int grid_width = 0x7fffffff;
inline constexpr int grid_height = 65535;
inline constexpr int multiprocessor_threads = 2048;
inline constexpr int multiprocessor_blocks = 32;
inline constexpr int multiprocessor_registers = 65536;
inline constexpr int multiprocessor_shared = 228 << 10;
inline constexpr int block_shared = 48 << 10;
inline constexpr int block_shared_opt_in = 227 << 10;
inline constexpr int reserved_shared = 1 << 10;
}  // namespace limits

/// A kernel or a variable, which the host names by the address of its own stand-in for it.
struct registered {
  ptx_module* source;
  std::string_view name;
  int dynamic_shared_limit = -1;  ///< until cudaFuncSetAttribute sets it
};

using task = std::function<void()>;
using graph = std::vector<task>;

struct stream {
  bool blocking = true;  ///< ordered with the default stream
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  graph captured;
};

struct runtime {
  std::mutex mutex;
  device_state device;
  std::deque<ptx_module> modules;
  std::map<const void*, registered> symbols;
  // Handles are numbers that are never used twice.
  word last_handle = 0x100;
  std::map<const void*, stream> streams;
  std::map<const void*, graph> graphs;
  std::map<const void*, bool> events;  ///< whether it was last recorded in a capture
  cudaError_t sticky_error = cudaSuccess;
  std::string fault_text;

  template <class Handle>
  Handle new_handle() {
    return static_cast<Handle>(pointer_to(++last_handle));
  }

  /// Records a fault, prints it, and fails every later call as a real context does.
  void fail(cudaError_t code, const std::string& text);

  /// Runs the task now, or adds it to the stream's capture.
  cudaError_t enqueue(cudaStream_t handle, task work);
  /// Counts a wait for the stream. During a capture that is an error, and spoils the capture.
  cudaError_t wait_for(cudaStream_t handle);
  /// Spoils the captures that forbid a call that is not tied to a stream.
  cudaError_t interrupt_captures(bool even_relaxed);
};

/// Never destroyed, since destructors of static objects may still free device memory.
runtime& the_runtime();

/// The calling thread's last error.
cudaError_t& last_error();

/// The body of a call that only needs a device to be there.
cudaError_t query(const std::function<cudaError_t(runtime&)>& body);

/// The body of a call that also fails once a kernel has.
cudaError_t call(const std::function<cudaError_t(runtime&)>& body);

/// Stores a call's result.
template <class T>
cudaError_t give(T* destination, std::type_identity_t<T> value) {
  if (destination == nullptr) return cudaErrorInvalidValue;
  *destination = value;
  return cudaSuccess;
}

}  // namespace sumscope::ptx
