#pragma once

#include "sum/exact_route.hpp"
#include "sum/exponent_bins.hpp"

namespace sumscope {

/// Adds doubles too widely spread for any number of levels. Where a few outliers are the cause, a
/// sieve sets them aside and the rest still go through two levels.
class wide_adder {
 public:
  /// `kernels` are those of f64, and `count` is the number of terms to expect.
  wide_adder(long_accumulator& total, const exact_kernels& kernels, unsigned simd,
             std::uint64_t count)
      : total_(total),
        kernels_(kernels),
        bins_(total, dtype::f64, simd),
        may_allocate_(count > exact_block_size) {}

  /// Adds at most one block without counting it, and sets exponent fields in `block` that enclose
  /// its terms. If one is not finite, the finite part of the total means nothing afterwards.
  void add(const double* x, std::size_t count, bool from_memory, block_sum& block);

  /// Call it once, last.
  void finish() { bins_.flush(); }

 private:
  void sieve(const double* x, std::size_t count, bool from_memory, block_sum& block);
  void add_singly(const double* x, std::size_t count, bool from_memory, block_sum& block);

  long_accumulator& total_;
  const exact_kernels& kernels_;
  exponent_bins bins_;
  /// Where most terms lie. It has no levels while the sieve is not in use.
  route bulk_;
  int blocks_until_sample_ = 0;
  bool may_allocate_;
};

/// Levels around the median of a sample of `x`, or none if they would hold too little of it.
route route_for_bulk(const double* x, std::size_t count, const exact_kernels& kernels);

}  // namespace sumscope
