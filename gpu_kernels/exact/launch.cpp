#include "gpu_kernels/exact/kernels.hpp"

namespace sumscope::gpu {
namespace {

// The bytes of one sum up to which a block takes it alone, and so saves two launches and a flush. A
// block takes 8 or more columns together.
constexpr std::uint64_t max_short_row = 256 << 10;
constexpr std::uint64_t max_short_column = 16 << 10;

}  // namespace

int launch_exact(void* scratch, std::size_t& scratch_bytes, const row_sums& work, bool mean) {
  const std::uint64_t sums = work.rows * work.inner;
  // Never less for more sums, so that scratch sized for the largest batch serves every other.
  const std::size_t needed = std::min(sums, max_shared_sums) * exact_total_bytes(work.storage);
  if (const auto answer = answer_at_once(scratch, scratch_bytes, needed, work)) return *answer;

  int device = 0;
  int count = 0;
  cudaError_t status = cudaGetDevice(&device);
  if (status == cudaSuccess) {
    status = cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device);
  }
  if (status != cudaSuccess) return status;
  const auto multiprocessors = static_cast<unsigned>(count);

  const std::uint64_t bytes = work.columns * size_of(work.storage);
  const bool is_long = bytes > (work.inner == 1 ? max_short_row : max_short_column);
  if (sums <= max_shared_sums && (is_shaped(work) || is_long)) {
    return exact_long_sums(work, mean, multiprocessors, aligned_scratch(scratch));
  }
  return exact_short_sums(work, mean, multiprocessors);
}

}  // namespace sumscope::gpu
