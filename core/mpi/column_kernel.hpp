// Exact sums of many short columns, a column to a vector lane.
#pragma once

#include "number/values.hpp"
#include "sum/simd.hpp"

namespace sumscope::mpi {

/// A matrix in C order.
struct short_columns {
  const void* data;
  dtype type;
  std::size_t rows;  ///< at least one
  std::size_t width;
};

/// Writes each column's true sum, rounded once to `result`: the columns' own type or, for a 16-bit
/// type, f32. Allocates nothing.
void sum_columns(const short_columns& x, dtype result, void* sums, unsigned simd = widest_simd());

}  // namespace sumscope::mpi
