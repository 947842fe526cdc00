// Launching kernels from plain C++, with types known at run time and no CUDA header.
#pragma once

#include "number/format.hpp"

struct CUstream_st;

namespace sumscope::gpu {

/// A zero leaves the choice to the kernel.
struct launch_shape {
  std::uint32_t grid = 0;
  std::uint32_t block = 0;
};

/// One sum for each row of a matrix in C order. The pointers are the device's.
struct row_sums {
  const void* input = nullptr;
  dtype storage = dtype::f32;
  std::uint64_t rows = 1;
  std::uint64_t columns = 0;
  void* output = nullptr;
  dtype result = dtype::f32;
  launch_shape shape = {};
  CUstream_st* stream = nullptr;
  /// Above 1, each element of the matrix is a vector of this many, and so is each sum: the sums are
  /// along the middle axis of [rows][columns][inner].
  std::uint64_t inner = 1;
};

// These return a cudaError_t. With a null `scratch` they only set `scratch_bytes`.

/// `work.result` is also the accumulator: f32 or f64, and no narrower than the storage type.
int launch_fixed(void* scratch, std::size_t& scratch_bytes, const row_sums& work);

/// `work.result` is any type. A `mean` divides the exact sum by the columns and rounds once.
int launch_exact(void* scratch, std::size_t& scratch_bytes, const row_sums& work,
                 bool mean = false);

}  // namespace sumscope::gpu
