#include "ptx/runtime.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace sumscope::ptx {
namespace {

[[noreturn]] void refuse_variable(const char* name, std::string_view wanted) {
  fmt::print(stderr, "simulated GPU: {} must be {}\n", name, wanted);
  std::abort();
}

template <class T>
void read_variable(const char* name, T& value, std::type_identity_t<T> lowest) {
  const char* text = std::getenv(name);
  if (text == nullptr) return;
  const char* end = text + std::strlen(text);
  const auto [rest, problem] = std::from_chars(text, end, value);
  if (problem != std::errc() || rest != end || value < lowest) {
    refuse_variable(name, fmt::format("a whole number from {} up", lowest));
  }
}

settings settings_from_environment() {
  settings chosen;
  read_variable("SUMSCOPE_PTX_SEED", chosen.seed, 0);
  read_variable("SUMSCOPE_PTX_SMS", chosen.multiprocessors, 1);
  read_variable("SUMSCOPE_PTX_MEMORY", chosen.memory_bytes, 0);
  read_variable("SUMSCOPE_PTX_L2", chosen.l2_bytes, 0);
  if (const char* text = std::getenv("SUMSCOPE_PTX_DEVICE")) {
    const std::string_view device = text;
    if (device != "none" && device != "no-driver") {
      refuse_variable("SUMSCOPE_PTX_DEVICE", "none or no-driver");
    }
    chosen.device = device == "none" ? presence::no_device : presence::no_driver;
  }
  return chosen;
}

bool is_default(cudaStream_t handle) { return handle == nullptr || handle == cudaStreamLegacy; }

}  // namespace

runtime& the_runtime() {
  static runtime* const instance = [] {
    auto* made = new runtime;
    made->device.chosen = settings_from_environment();
    made->streams[cudaStreamPerThread] = {};
    return made;
  }();
  return *instance;
}

cudaError_t& last_error() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

cudaError_t query(const std::function<cudaError_t(runtime&)>& body) {
  runtime& r = the_runtime();
  const std::lock_guard lock(r.mutex);
  cudaError_t result = cudaErrorNoDevice;
  if (r.device.chosen.device == presence::no_driver) result = cudaErrorInsufficientDriver;
  try {
    if (r.device.chosen.device == presence::present) result = body(r);
  } catch (const fault& cause) {
    r.fail(cause.code, cause.what());
    result = cause.code;
  }
  if (result != cudaSuccess) last_error() = result;
  return result;
}

cudaError_t call(const std::function<cudaError_t(runtime&)>& body) {
  return query(
      [&](runtime& r) { return r.sticky_error != cudaSuccess ? r.sticky_error : body(r); });
}

void runtime::fail(cudaError_t code, const std::string& text) {
  sticky_error = code;
  fault_text = text;
  fmt::print(stderr, "simulated GPU: {}\n", text);
}

cudaError_t runtime::enqueue(cudaStream_t handle, task work) {
  if (is_default(handle)) {
    for (auto& [other, s] : streams) {
      if (s.capture == cudaStreamCaptureStatusNone || !s.blocking) continue;
      s.capture = cudaStreamCaptureStatusInvalidated;
      return cudaErrorStreamCaptureImplicit;
    }
  } else {
    const auto found = streams.find(handle);
    if (found == streams.end()) return cudaErrorInvalidResourceHandle;
    stream& s = found->second;
    if (s.capture == cudaStreamCaptureStatusInvalidated) return cudaErrorStreamCaptureInvalidated;
    if (s.capture == cudaStreamCaptureStatusActive) {
      if (work) s.captured.push_back(std::move(work));
      return cudaSuccess;
    }
  }
  if (work) work();
  return cudaSuccess;
}

cudaError_t runtime::wait_for(cudaStream_t handle) {
  ++device.counted.synchronizations;
  const auto found = streams.find(handle);
  if (found == streams.end() || found->second.capture == cudaStreamCaptureStatusNone) {
    return enqueue(handle, nullptr);
  }
  found->second.capture = cudaStreamCaptureStatusInvalidated;
  return cudaErrorStreamCaptureUnsupported;
}

cudaError_t runtime::interrupt_captures(bool even_relaxed) {
  cudaError_t result = cudaSuccess;
  for (auto& [handle, s] : streams) {
    if (s.capture == cudaStreamCaptureStatusNone) continue;
    if (s.capture_mode == cudaStreamCaptureModeRelaxed && !even_relaxed) continue;
    s.capture = cudaStreamCaptureStatusInvalidated;
    result = cudaErrorStreamCaptureUnsupported;
  }
  return result;
}

void reset(const settings& chosen) {
  runtime& r = the_runtime();
  const std::lock_guard lock(r.mutex);
  r.device.chosen = chosen;
  r.device.counted = {};
  r.device.atomics.clear();
  r.sticky_error = last_error() = cudaSuccess;
  r.fault_text.clear();
}

counters read_counters() {
  const std::lock_guard lock(the_runtime().mutex);
  return the_runtime().device.counted;
}

std::string last_fault() {
  const std::lock_guard lock(the_runtime().mutex);
  return the_runtime().fault_text;
}

std::vector<float_atomic> take_atomics() {
  const std::lock_guard lock(the_runtime().mutex);
  return std::exchange(the_runtime().device.atomics, {});
}

}  // namespace sumscope::ptx
