// A keyed sum as frameworks write it: each element is added to its output by a floating-point
// atomic.
#include "gpu_kernels/keyed/arguments.cuh"
#include "gpu_kernels/load.cuh"
#include "number/pieces.hpp"

namespace sumscope::gpu {
namespace {

constexpr unsigned block = 256;

// `lanes` neighbouring threads share a row, so that no element pays for a division.
template <class T>
__global__ void __launch_bounds__(block) atomic_keyed(keyed_sums work, unsigned lanes) {
  const unsigned rows_in_block = block / lanes;
  const unsigned row = blockIdx.x * rows_in_block + threadIdx.x / lanes;
  if (threadIdx.x >= rows_in_block * lanes || row >= work.rows) return;
  const std::uint32_t key = key_of(work, row);
  if (key == no_key) return;
  const T* __restrict__ const terms = static_cast<const T*>(work.input) + row * work.columns;
  auto* __restrict__ const totals =
      static_cast<accumulator_of<T>*>(work.output) + key * work.columns;
#pragma unroll 4
  for (std::uint64_t column = threadIdx.x % lanes; column < work.columns; column += lanes) {
    atomicAdd(totals + column, widen_on_device(terms[column]));
  }
}

}  // namespace

int launch_atomic_keyed(void* scratch, std::size_t& scratch_bytes, const keyed_sums& work) {
  if (const auto answer = answer_at_once(scratch, scratch_bytes, 0, work)) return *answer;
  if (!work.onto_output) {
    const std::size_t bytes =
        work.segments * work.columns * size_of(default_accumulator(work.storage));
    const cudaError_t cleared = cudaMemsetAsync(work.output, 0, bytes, work.stream);
    if (cleared != cudaSuccess) return cleared;
  }
  // Up to four elements for each thread, where that leaves a row whole warps.
  const auto lanes = static_cast<unsigned>(
      work.columns <= warp_size
          ? work.columns
          : std::min<std::uint64_t>(
                divide_up(work.columns, std::uint64_t{4} * warp_size) * warp_size, block));
  return with_type(work.storage, [&]<class T>(T) {
    return launch(atomic_keyed<T>, {grid_for(divide_up(work.rows, block / lanes)), block},
                  work.stream, work, lanes);
  });
}

}  // namespace sumscope::gpu
