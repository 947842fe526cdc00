// One release's templates, on a simulated card of any size. record_torch_templates.py compiles this
// with that release's headers first on the include path.
#define TORCH_ASSERT_NO_OPERATORS
#include <ATen/core/TensorBase.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include "ptx/simulator.hpp"

// What the templates need of PyTorch's CUDA libraries, which cannot run without a driver.

namespace at::cuda {

int warp_size() { return 32; }

cudaDeviceProp* getCurrentDeviceProperties() {
  static cudaDeviceProp card{.maxGridSize = {0x7fffffff, 65535, 65535}};
  return &card;
}

}  // namespace at::cuda

namespace c10::cuda {

CUDAStream getCurrentCUDAStream(DeviceIndex) {
  return CUDAStream(CUDAStream::UNCHECKED, Stream(Stream::DEFAULT, Device(kCUDA, 0)));
}

cudaStream_t CUDAStream::stream() const { return nullptr; }

void c10_cuda_check_implementation(int32_t status, const char*, const char*, uint32_t, bool) {
  TORCH_CHECK(status == cudaSuccess, sumscope::ptx::last_fault());
}

struct plain_allocator {
  static plain_allocator* get() {
    static plain_allocator only;
    return &only;
  }

  DataPtr allocate(std::size_t size) {
    void* block = nullptr;
    C10_CUDA_CHECK(cudaMalloc(&block, size));
    return {block, block, [](void* freed) { cudaFree(freed); }, Device(kCPU)};
  }
};

}  // namespace c10::cuda

#define CUDACachingAllocator plain_allocator
#include <ATen/native/cuda/Reduce.cuh>
#if WITH_SCANS
#include <ATen/native/cuda/ScanUtils.cuh>
#endif

namespace {

template <class T>
struct addition {
  __device__ T operator()(T a, T b) const { return a + b; }
};

template <class Stored, class Result>
void sum_as(at::TensorIterator& terms) {
  const auto add = at::native::func_wrapper<Result>(addition<at::opmath_type<Stored>>{});
#if WIDE_LOADS
  at::native::gpu_reduce_kernel<Stored, Result, 4, sizeof(Stored) == 2 ? 8 : 4>(terms, add);
#else
  at::native::gpu_reduce_kernel<Stored, Result>(terms, add);
#endif
}

at::TensorBase borrowed(c10::TensorImpl* tensor) {
  using pointer = c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;
  return at::TensorBase(pointer::reclaim_copy(tensor));
}

template <class Use>
void with_type_of(c10::TensorImpl* x, Use use) {
  switch (x->dtype().toScalarType()) {
    case at::kHalf: return use(at::Half(0));
    case at::kBFloat16: return use(at::BFloat16(0));
    case at::kFloat: return use(0.0F);
    default: return use(0.0);
  }
}

std::vector<c10::DataPtr> tensors_on_card;

}  // namespace

#define EXPORTED extern "C" __attribute__((visibility("default")))

/// Frees the tensors on the last.
EXPORTED void start_card(int sms, int threads_per_sm) {
  tensors_on_card.clear();
  // Between its two last trees, a thread stores again a value that another may still be reading.
  sumscope::ptx::reset({.check_races = false});
  at::cuda::getCurrentDeviceProperties()->multiProcessorCount = sms;
  at::cuda::getCurrentDeviceProperties()->maxThreadsPerMultiProcessor = threads_per_sm;
}

EXPORTED void* on_card(std::size_t size) {
  return tensors_on_card.emplace_back(c10::cuda::plain_allocator::get()->allocate(size)).get();
}

EXPORTED void copy(c10::TensorImpl* to, c10::TensorImpl* from) {
  C10_CUDA_CHECK(
      cudaMemcpy(to->mutable_data(), from->data(), borrowed(from).nbytes(), cudaMemcpyDefault));
}

/// Along the axis on which `sums` has one element.
EXPORTED void reduce(c10::TensorImpl* sums, c10::TensorImpl* x) {
  at::TensorBase out = borrowed(sums);
  at::TensorIterator terms = at::TensorIterator::reduce_op(out, borrowed(x));
  with_type_of(x, [&](auto zero) {
    using T = decltype(zero);
    sums->dtype() == x->dtype() ? sum_as<T, T>(terms) : sum_as<T, at::opmath_type<T>>(terms);
  });
}

#if WITH_SCANS
/// Along the second axis.
EXPORTED void scan(c10::TensorImpl* prefixes, c10::TensorImpl* x) {
  with_type_of(x, [&](auto zero) {
    at::native::scan_dim(borrowed(x), borrowed(prefixes), 1, zero, std::plus<decltype(zero)>());
  });
}
#endif
