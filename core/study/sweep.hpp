// Strategies crossed with conditions: a row for each strategy in each cell of a grid.
#pragma once

#include "study/results.hpp"
#include "study/sweep/grid.hpp"

namespace sumscope::study {

struct sweep_question {
  /// With no strategies: those whose bits depend on what is swept, and `fixed` and `exact`.
  question asked;
  /// An empty one means `shuffle=0..31`, or `0..7` for many values, with only the first timed.
  sweep_grid over;
  /// About the most that all the timings may take together. 0 takes none.
  double timing_seconds = 10;
  /// A bound costs many times what a fast kernel does.
  bool bounds = true;
};

/// Either may be empty. They are called on the thread that started the sweep, and may throw
/// `cancelled`. The arguments are valid during the call.
struct sweep_listener {
  /// A row as soon as its value is known. It has no time yet, and the order is not the report's.
  std::function<void(const input_report&, const result&)> row;
  /// An input with its rows in order, and timed.
  std::function<void(const input_report&)> input;
};

struct sweep_report {
  /// An input's rows go by strategy, and then by cell. With lengths and condition numbers, the
  /// inputs go by length, and then by condition number.
  data_report found;
  sweep_grid over;
  std::uint64_t planned_rows = 0;  ///< 0 if it was cancelled before the inputs were known
  bool complete = true;

  std::uint64_t row_count() const;
  /// The `cond` that an input was generated with, or nothing unless that was swept.
  std::string_view condition_number_of(std::size_t input) const;
};

/// When it is cancelled it returns the rows that were finished. Throws `error` for a sweep that is
/// too large, and does so before the first row.
sweep_report sweep(const io::request& wanted, const sweep_question& what,
                   const sweep_listener& listener = {}, progress& monitor = progress::none());

/// The same for an array in memory.
sweep_report sweep(io::array data, const sweep_question& what, const sweep_listener& listener = {},
                   progress& monitor = progress::none());

}  // namespace sumscope::study
