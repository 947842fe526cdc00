#pragma once

#include <memory>

#include "sum/bin_kernel.hpp"

namespace sumscope {

/// The route for floats or doubles too widely spread for a few levels: an integer bin for each sign
/// and exponent, and one addition a term. The idea is that of Neal's large superaccumulator
/// (arXiv:1505.05571).
class exponent_bins {
 public:
  exponent_bins(long_accumulator& total, dtype type, unsigned simd)
      : total_(total), type_(type), simd_(simd) {}

  /// Call before `add`. Returns false if there is no memory for the bins.
  bool open();

  /// Adds at most one block without counting it, and sets the exponent fields of `block`. If any
  /// term is not finite, the finite part of the total means nothing afterwards.
  void add(const void* x, std::size_t count, bool from_memory, block_sum& block);

  /// Moves what the bins hold into the total. Call it once, last.
  void flush();

 private:
  long_accumulator& total_;
  dtype type_;
  unsigned simd_;
  bin_kernel kernel_ = nullptr;
  std::unique_ptr<std::uint64_t[]> table_;
  // The fields outside [begin_, end_) hold zeros.
  int begin_ = 1 << format_of(type_).exponent_bits;
  int end_ = 0;
};

}  // namespace sumscope
