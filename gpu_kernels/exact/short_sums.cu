// Exact sums that a team of threads in one block can finish alone. The team first encloses its sum
// between two bounds, which nearly always settles the result. If not, it reads the terms again into
// integer limbs.
#include "gpu_kernels/exact/kernels.hpp"
#include "gpu_kernels/exact/short_columns.cuh"
#include "gpu_kernels/exact/short_rows.cuh"

namespace sumscope::gpu {

cudaError_t exact_short_sums(const row_sums& work, bool mean, unsigned multiprocessors) {
  const rounding how{work.output, work.result, work.columns, mean};
  return with_type(work.storage, [&]<class T>(T) {
    // Rows with a launch shape or no terms go as columns, whose kernel takes both.
    if (work.inner == 1 && work.columns != 0 && !is_shaped(work)) {
      return sum_short_rows<T>(work, how, multiprocessors);
    }
    constexpr unsigned size = sizeof(T) == 8 ? 2 : 4;
    const bool aligned = work.inner % size == 0 &&
                         reinterpret_cast<std::uintptr_t>(work.input) % (size * sizeof(T)) == 0;
    return aligned ? sum_short_columns<T, size>(work, how, multiprocessors)
                   : sum_short_columns<T, 1>(work, how, multiprocessors);
  });
}

}  // namespace sumscope::gpu
