// Sums by index from plain C++, with types known at run time. <sumscope/gpu_segments.hpp> defines
// them, and they follow the convention of gpu_kernels/launch.hpp.
#pragma once

#include "number/format.hpp"

struct CUstream_st;

namespace sumscope::gpu {

/// The pointers are the device's. The output has the storage type's default accumulator.
struct keyed_sums {
  const void* input = nullptr;
  dtype storage = dtype::f32;
  const void* index = nullptr;
  unsigned index_bytes = 8;  ///< 4 or 8, signed
  std::uint64_t rows = 0;
  std::uint64_t columns = 1;
  std::uint64_t segments = 0;
  void* output = nullptr;
  bool onto_output = false;  ///< the output's present values are terms too
  CUstream_st* stream = nullptr;
};

int launch_exact_keyed(void* scratch, std::size_t& scratch_bytes, const keyed_sums& work);

/// One floating-point atomic for each element, so the bits follow the order of arrival. This one is
/// not in the installed library.
int launch_atomic_keyed(void* scratch, std::size_t& scratch_bytes, const keyed_sums& work);

}  // namespace sumscope::gpu
