// Long accumulators merged across ranks by an all-reduce of integers, whose order cannot matter.
#pragma once

#include <span>

#include "mpi/group.hpp"
#include "number/long_accumulator.hpp"

namespace sumscope::mpi {

/// The digits that travel. It must be the same on every rank.
struct digit_window {
  int first = 0;
  int count = long_accumulator::digit_count;

  /// Those that a sum of up to 2^64 values of `type` can reach.
  static digit_window of(dtype type);
};

/// Replaces each total by its merger with those of the other ranks, which must pass as many. It
/// allocates nothing, so no rank can drop out.
void merge_across(std::span<long_accumulator> totals, const group& ranks, digit_window window = {});

}  // namespace sumscope::mpi
