// Results for the numbers that the user means. An array's values alone are not always those: it may
// have gaps, which do not count, and remainders, which f64 had no room for.
#pragma once

#include "operation/totals.hpp"
#include "study/results.hpp"

namespace sumscope::study {

/// An array cut into slices and, for a dot product, the other factor in the same type and layout.
struct operands {
  io::array x;
  io::array with;
  slices layout;  ///< of `x.data`
  /// Set for a matrix product. Once its entries are laid out, `x` and `with` hold their factors.
  std::shared_ptr<product_terms> product = {};

  bool has_gaps() const { return x.info.has_gaps || with.info.has_gaps; }
  bool has_remainders() const { return x.info.remainder || with.info.remainder; }
};

/// Arrays of one length whose elements add up to the numbers: the values, and then the remainders.
std::vector<values> layers_of(const io::array& a, bool with_remainders);

/// Calls `use` for outputs first, ..., last − 1, in any order, with the totals of the values, or
/// the pairs, that are present. Throws `error` for long doubles beyond the range of f64.
void for_each_total(const operands& of, const operation& op, std::uint64_t first,
                    std::uint64_t last,
                    const std::function<void(std::uint64_t, exact_totals&)>& use);

/// The true result of one slice.
exact_number true_result(const operands& of, std::uint64_t slice, const operation& op);

/// The true sum or mean of a whole array that has a `remainder`.
exact_number source_result(const io::description& info, ending end);

/// The result of `p` for each slice, where that takes gaps or remainders into account. The values
/// that are present in a slice are summed as an array of their own.
std::vector<double> reduce_slicewise(const plan& p, const operands& of);

/// How many slices have nothing present.
std::uint64_t count_empty_slices(const operands& of);

/// One slice as a vector, with its remainders.
io::array slice_of(const io::array& whole, const slices& layout, std::uint64_t slice);

/// Leaves out each place at which either has a gap. `with` may have no data. Both come out flat.
void close_gaps(io::array& x, io::array& with);

}  // namespace sumscope::study
