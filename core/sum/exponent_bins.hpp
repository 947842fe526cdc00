#pragma once

#include <memory>

#include "number/long_accumulator.hpp"

namespace sumscope {

/// The route for doubles too widely spread for a few levels: an integer bin for each sign and
/// exponent, and one addition a term. The idea is that of Neal's large superaccumulator
/// (arXiv:1505.05571).
class exponent_bins {
 public:
  explicit exponent_bins(long_accumulator& total) : total_(total) {}

  /// Adds finite terms, without counting them, whose non-zero ones have exponent fields within the
  /// limits. Returns false, having added nothing, if there is no memory for the bins.
  bool add(const double* x, std::size_t count, int least_field, int greatest_field);

  /// Moves what the bins hold into the total. Call it once, last.
  void flush();

 private:
  // A run of one exponent would wait on one bin, store after load, so terms take turns over copies.
  static constexpr std::size_t copies = 2;
  static constexpr std::size_t fields = 2048;

  std::uint64_t& bin(std::size_t copy, std::size_t sign_and_field) {
    return bins_[sign_and_field * copies + copy];
  }
  void clear(int begin, int end);
  void carry(std::size_t sign_and_field);

  long_accumulator& total_;
  // Only the fields in [begin_, end_) are ever cleared or read.
  std::unique_ptr<std::uint64_t[]> bins_;
  int begin_ = 0;
  int end_ = 0;
};

}  // namespace sumscope
