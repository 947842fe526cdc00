// From a sweep's question to the evaluations that answer it.
#pragma once

#include "study/sweep.hpp"

namespace sumscope::study {

/// A plan, and the cells that it answers: those that differ only in conditions which cannot reach
/// its code. The cells are those of the first `run`.
struct sweep_task {
  plan what;
  std::size_t strategy_index = 0;
  std::vector<std::uint32_t> cells;
  /// Whether each `run` is an evaluation: a repeat of a kernel, or a new race for a model.
  bool each_run = false;
};

struct sweep_schedule {
  /// Tasks that need the same shuffle and offset are neighbours.
  std::vector<sweep_task> tasks;
  std::size_t strategy_count = 0;
  std::uint64_t cell_count = 0;
  /// The settings of `run`, or none, and the distance between the cells of successive ones.
  std::span<const std::uint64_t> runs;
  std::uint64_t run_stride = 0;
  std::uint64_t evaluations = 0;
};

/// For data of one type. `what` must outlive the result. Throws `error` for too many rows, or for a
/// cell that the chosen backend cannot run.
sweep_schedule schedule_sweep(const sweep_question& what, dtype storage);

/// Adds up a sweep input by input, to refuse one that could not finish.
class sweep_size {
 public:
  explicit sweep_size(const sweep_grid& over) : over_(over) {}

  void add(const sweep_schedule& schedule, const slices& x);
  /// Throws `error`, giving the size.
  void check() const;
  /// The same from the number of rows alone.
  void check_rows(double rows) const;

  std::uint64_t rows() const { return static_cast<std::uint64_t>(rows_); }

 private:
  [[noreturn]] void refuse(std::string_view size) const;

  const sweep_grid& over_;
  double rows_ = 0;
  double results_ = 0;
  double additions_ = 0;
};

}  // namespace sumscope::study
