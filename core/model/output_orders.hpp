// The orders in which real code computes prefix, window and keyed sums. Each writes its sums, as
// the accumulator has them, into an array that is laid out as the outputs are. Infinities and NaNs
// propagate as IEEE 754 has it, and in a running sum they stay for good.
#pragma once

#include "model/torch_cuda.hpp"

namespace sumscope {

enum class chain_rule : std::uint8_t {
  plain,
  kahan,         ///< and the plain sum where that is not finite
  pandas_kahan,  ///< a correction that is not finite is dropped
  pandas_mean,   ///< only one that is NaN is, so that an overflow becomes NaN
};

struct chain_setting {
  dtype accumulate;
  chain_rule rule = chain_rule::plain;
  bool from_zero = true;  ///< as opposed to the first term, which keeps a −0
};

void chained_prefixes(const slices& x, chain_setting chain, double* sums);

/// Each of `pieces` chains its own terms, and adds to each of those sums the total of the pieces
/// before it. A piece looks `back` for one whose prefix is finished, chaining the totals that it
/// passes; with no race that is always the one before.
void blocked_prefixes(const slices& x, dtype accumulate, std::uint32_t pieces,
                      const look_back& back, double* sums);

/// One running sum, which adds the term that enters and then subtracts the one that leaves.
void sliding_sums(const slices& x, std::uint64_t window, chain_setting chain, double* sums);

/// `rolling(window).sum()` or `.mean()`, finished. It adds in f64, and subtracts before it adds,
/// with one of Kahan's corrections for each of the two. A window of equal values is computed from
/// that value, and one with an infinity or a NaN is NaN.
void pandas_windows(const slices& x, std::uint64_t window, ending end, double* results);

/// A chain for each key.
void keyed_chains(const slices& x, chain_setting chain, double* sums);

/// A table of chains for each piece of the rows. The tables are added up in the order `arrivals`.
void keyed_tables(const slices& x, dtype accumulate, std::span<const std::uint32_t> arrivals,
                  double* sums);

/// One atomic addition for each element, in the order of `gpu_atomic_model`.
void keyed_atomics(const slices& x, dtype accumulate, gpu_grid grid, gpu_race race, double* sums);

}  // namespace sumscope
