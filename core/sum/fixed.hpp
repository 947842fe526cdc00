// The `fixed` order on SIMD and threads. The accumulator is f32 or f64 and holds the storage type.
#pragma once

#include <vector>

#include "number/fixed_order.hpp"
#include "number/values.hpp"
#include "sum/simd.hpp"

namespace sumscope {

/// Writes each slice's sum to `sums`. An empty slice gives −0, and a NaN may be any NaN.
void fixed_sums(const slices& x, dtype accumulator, execution how, double* sums);

/// The same bits from values that arrive in pieces of any size, in constant memory.
class fixed_stream {
 public:
  fixed_stream(dtype storage, dtype accumulator, execution how);

  void add(values piece);
  /// As `fixed_sums` gives it for everything added so far.
  double sum() const;

 private:
  double sum_of(values x) const;
  values pending() const;

  dtype storage_;
  dtype accumulator_;
  execution how_;
  std::vector<std::byte> pending_;  // less than a tile
  neighbour_tree<double> tiles_{};
};

}  // namespace sumscope
