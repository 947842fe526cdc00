// A chain of short kernels. From sm_90 each one starts while the one before it still runs, and
// waits on the card, which hides most of the cost of a launch.
#pragma once

#include "gpu_kernels/arguments.hpp"
#include "number/pieces.hpp"

namespace sumscope::gpu {

/// The first statement of every kernel in a chain.
__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline unsigned thread_in_chain() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline unsigned threads_in_chain() { return gridDim.x * blockDim.x; }

/// Launches nothing after its first error.
class kernel_chain {
 public:
  /// `any_kernel` tells what the code that this card runs was compiled for.
  template <class Kernel>
  kernel_chain(cudaStream_t stream, Kernel* any_kernel) : stream_(stream) {
    int device = 0;
    cudaFuncAttributes attributes{};
    status_ = cudaGetDevice(&device);
    if (status_ == cudaSuccess) {
      status_ = cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, device);
    }
    if (status_ == cudaSuccess) status_ = cudaFuncGetAttributes(&attributes, any_kernel);
    kernels_wait_ = attributes.ptxVersion >= 90;
  }

  /// Enough blocks for `units`, up to `most` for each multiprocessor.
  unsigned blocks(std::uint64_t units, unsigned units_in_block, unsigned most) const {
    return grid_for(std::min(divide_up(units, units_in_block),
                             static_cast<std::uint64_t>(multiprocessors_) * most));
  }

  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), launch_shape shape,
              std::type_identity_t<Parameters>... arguments) {
    if (status_ != cudaSuccess) return;
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{dim3(shape.grid),
                                    dim3(shape.block),
                                    0,
                                    stream_,
                                    &early,
                                    started_ && kernels_wait_ ? 1U : 0U};
    void* pointers[] = {static_cast<void*>(&arguments)...};
    status_ = cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(kernel), pointers);
    started_ = true;
  }

  cudaError_t status() const { return status_; }

 private:
  cudaStream_t stream_;
  cudaError_t status_ = cudaSuccess;
  int multiprocessors_ = 0;
  bool kernels_wait_ = false;
  bool started_ = false;
};

}  // namespace sumscope::gpu
