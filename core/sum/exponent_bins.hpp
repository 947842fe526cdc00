#pragma once

#include <memory>

#include "sum/bin_kernel.hpp"

namespace sumscope {

/// The route for doubles too widely spread for a few levels: an integer bin for each exponent, and
/// one addition a term. The idea is that of Neal's large superaccumulator (arXiv:1505.05571).
class exponent_bins {
 public:
  exponent_bins(long_accumulator& total, unsigned simd) : total_(total), simd_(simd) {}

  /// Call before `add`. Returns false if there is no memory for the bins.
  bool open();

  /// Adds terms without counting them, and sets the exponent fields of `block`. If any term is not
  /// finite, the finite part of the total means nothing afterwards.
  void add(const double* x, std::size_t count, bool from_memory, block_sum& block);

  /// Moves what the bins hold into the total. Call it once, last.
  void flush();

 private:
  long_accumulator& total_;
  unsigned simd_;
  const bin_kernels* kernels_ = nullptr;
  std::unique_ptr<std::int64_t[]> storage_;
  std::int64_t* table_ = nullptr;
  // The fields outside [begin_, end_) hold zeros.
  int begin_ = bin_rows;
  int end_ = 0;
};

}  // namespace sumscope
