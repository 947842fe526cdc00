// All the uses of CUB, which is slow to compile.
#include <cub/device/device_reduce.cuh>
#include <cub/version.cuh>

#include "gpu_kernels/common/launch.hpp"
#include "gpu_kernels/load.cuh"

// NOLINTBEGIN(modernize-macro-to-enum)
#define SUMSCOPE_CUB_HAS_TRANSFORM (CUB_VERSION >= 200800)
#define SUMSCOPE_CUB_HAS_GPU_TO_GPU (CUB_VERSION >= 300100)
// NOLINTEND(modernize-macro-to-enum)

namespace sumscope::gpu {

#if SUMSCOPE_CUB_HAS_GPU_TO_GPU
// The `gpu_to_gpu` mode takes its scratch memory from a resource. One that allocates would be timed
// with it. CUB requires members that it never calls, which nvcc reports in an unnamed namespace.
struct lent_memory {
  void* memory;
  std::size_t size;

  void* allocate_sync(std::size_t bytes, std::size_t /*alignment*/) const {
    if (bytes > size) throw std::bad_alloc();
    return memory;
  }
  void* allocate(cuda::stream_ref /*stream*/, std::size_t bytes, std::size_t alignment = 1) const {
    return allocate_sync(bytes, alignment);
  }
  static void deallocate_sync(void* /*memory*/, std::size_t /*bytes*/, std::size_t /*alignment*/) {}
  static void deallocate(cuda::stream_ref /*stream*/, void* /*memory*/, std::size_t /*bytes*/,
                         std::size_t /*alignment*/ = 1) {}

  bool operator==(const lent_memory&) const = default;
};
#endif

namespace {

template <class T>
struct widen_bits {
  __device__ float operator()(std::uint16_t bits) const { return widen_on_device(T{bits}); }
};

template <class T, class Count>
cudaError_t sum(void* scratch, std::size_t& scratch_bytes, const row_sums& work, Count count) {
  auto* total = static_cast<accumulator_of<T>*>(work.output);
  if constexpr (sizeof(T) != 2) {
    return cub::DeviceReduce::Sum(scratch, scratch_bytes, static_cast<const T*>(work.input), total,
                                  count, work.stream);
  } else {
#if SUMSCOPE_CUB_HAS_TRANSFORM
    // As integers, which CUB loads four at a time.
    return cub::DeviceReduce::TransformReduce(
        scratch, scratch_bytes, static_cast<const std::uint16_t*>(work.input), total, count,
        cuda::std::plus<>{}, widen_bits<T>{}, 0.0F, work.stream);
#else
    return cudaErrorNotSupported;
#endif
  }
}

#if SUMSCOPE_CUB_HAS_GPU_TO_GPU
template <class T>
cudaError_t sum_gpu_to_gpu(lent_memory scratch, const row_sums& work) {
  const cuda::std::execution::env environment{
      cuda::execution::require(cuda::execution::determinism::gpu_to_gpu),
      cuda::std::execution::prop{cuda::mr::get_memory_resource, scratch},
      cuda::std::execution::prop{cuda::get_stream, cuda::stream_ref(work.stream)}};
  return cub::DeviceReduce::Reduce(static_cast<const T*>(work.input), static_cast<T*>(work.output),
                                   static_cast<int>(work.columns), cuda::std::plus<T>{}, T{0},
                                   environment);
}
#endif

}  // namespace

cub_build built_cub() {
  return {std::to_string(CUB_MAJOR_VERSION) + '.' + std::to_string(CUB_MINOR_VERSION),
          SUMSCOPE_CUB_HAS_GPU_TO_GPU};
}

int launch_cub(void* scratch, std::size_t& scratch_bytes, const row_sums& work) {
  if (work.rows != 1 || work.result != default_accumulator(work.storage)) {
    return cudaErrorInvalidValue;
  }
  // CUB tunes by the width of the count, and most callers pass 32 bits.
  return with_type(work.storage, [&]<class T>(T) {
    return work.columns >> 32 == 0
               ? sum<T>(scratch, scratch_bytes, work, static_cast<std::uint32_t>(work.columns))
               : sum<T>(scratch, scratch_bytes, work, work.columns);
  });
}

int launch_cub_gpu_to_gpu([[maybe_unused]] void* scratch,
                          [[maybe_unused]] std::size_t& scratch_bytes,
                          [[maybe_unused]] const row_sums& work) {
#if SUMSCOPE_CUB_HAS_GPU_TO_GPU
  if (work.rows != 1 || work.columns >> 31 != 0 || size_of(work.storage) == 2 ||
      work.result != work.storage) {
    return cudaErrorInvalidValue;
  }
  if (scratch == nullptr) {
    // The mode has no query. It keeps a few numbers for each block, and this allows 256 bytes for
    // each of 65,536.
    scratch_bytes = std::size_t{16} << 20;
    return cudaSuccess;
  }
  return work.storage == dtype::f32 ? sum_gpu_to_gpu<float>({scratch, scratch_bytes}, work)
                                    : sum_gpu_to_gpu<double>({scratch, scratch_bytes}, work);
#else
  return cudaErrorNotSupported;
#endif
}

}  // namespace sumscope::gpu
