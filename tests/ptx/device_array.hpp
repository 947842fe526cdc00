// Device memory and launches for tests written in plain C++.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <type_traits>
#include <vector>

namespace sumscope::ptx {

inline void require(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorName(result));
}

template <class T>
class device_array {
 public:
  explicit device_array(std::size_t size) : size_(size) {
    require(cudaMalloc(&data_, size * sizeof(T)));
  }
  explicit device_array(const std::vector<T>& values) : device_array(values.size()) {
    require(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  device_array(const device_array&) = delete;
  device_array& operator=(const device_array&) = delete;
  ~device_array() { cudaFree(data_); }

  T* data() const { return static_cast<T*>(data_); }

  std::vector<T> read() const {
    std::vector<T> values(size_);
    require(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  void* data_ = nullptr;
  std::size_t size_;
};

/// Launches a kernel and waits. Returns the launch's error, or else the kernel's.
template <class... Parameters>
cudaError_t run(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t dynamic_shared,
                std::type_identity_t<Parameters>... arguments) {
  void* pointers[] = {static_cast<void*>(&arguments)...};
  const cudaError_t launched = cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block,
                                                pointers, dynamic_shared, nullptr);
  return launched != cudaSuccess ? launched : cudaDeviceSynchronize();
}

}  // namespace sumscope::ptx
