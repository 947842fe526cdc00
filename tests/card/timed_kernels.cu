// The kernels behind a C interface, so that times.py can queue them as it does PyTorch's.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_segmented_reduce.cuh>
#include <map>
#include <string_view>

#include "gpu_kernels/common/launch.hpp"
#include "gpu_kernels/keyed/launch.hpp"

namespace sumscope::gpu {
namespace {

struct row_start {
  int columns;
  __host__ __device__ int operator()(int row) const { return row * columns; }
};

template <class T>
cudaError_t cub_rows(void* scratch, std::size_t& bytes, const row_sums& work) {
  const auto starts = thrust::make_transform_iterator(thrust::make_counting_iterator(0),
                                                      row_start{static_cast<int>(work.columns)});
  return cub::DeviceSegmentedReduce::Sum(scratch, bytes, static_cast<const T*>(work.input),
                                         static_cast<T*>(work.output), static_cast<int>(work.rows),
                                         starts, starts + 1, work.stream);
}

int launch_named(std::string_view name, void* scratch, std::size_t& bytes, const row_sums& work) {
  if (name == "fixed") return launch_fixed(scratch, bytes, work);
  if (name == "exact") return launch_exact(scratch, bytes, work);
  if (name == "cub") return launch_cub(scratch, bytes, work);
  if (name == "cub-segmented" && work.storage == work.result && work.inner == 1) {
    return (work.storage == dtype::f32 ? cub_rows<float> : cub_rows<double>)(scratch, bytes, work);
  }
  static const std::map<std::string_view, kernel> common = {
      {"gpu-atomic", kernel::atomic},
      {"gpu-block-atomic", kernel::block_atomic},
      {"gpu-two-pass", kernel::two_pass},
      {"gpu-single-pass", kernel::single_pass},
      {"gpu-kahan", kernel::kahan}};
  const auto found = common.find(name);
  if (found == common.end()) return cudaErrorInvalidValue;
  return launch_common(found->second, scratch, bytes, work);
}

}  // namespace

/// `sizes` holds the storage type, the result type, outer, length, inner, grid and block. With an
/// `index`, length by inner values are summed into outer rows.
extern "C" int sumscope_launch(const char* name, const std::uint64_t* sizes, void* scratch,
                               std::size_t* bytes, const void* input, const std::int64_t* index,
                               void* output, cudaStream_t stream) {
  if (index != nullptr) {
    const auto launch =
        name == std::string_view("exact-keyed") ? launch_exact_keyed : launch_atomic_keyed;
    return launch(scratch, *bytes,
                  {input, static_cast<dtype>(sizes[0]), index, sizeof *index, sizes[3], sizes[4],
                   sizes[2], output, false, stream});
  }
  return launch_named(name, scratch, *bytes,
                      {input,
                       static_cast<dtype>(sizes[0]),
                       sizes[2],
                       sizes[3],
                       output,
                       static_cast<dtype>(sizes[1]),
                       {static_cast<std::uint32_t>(sizes[5]), static_cast<std::uint32_t>(sizes[6])},
                       stream,
                       sizes[4]});
}

}  // namespace sumscope::gpu
