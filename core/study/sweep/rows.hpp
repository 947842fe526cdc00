#pragma once

#include <unordered_map>

#include "study/sweep/schedule.hpp"
#include "study/sweep/staging.hpp"
#include "study/tested_array.hpp"

namespace sumscope::study {

/// Makes the rows of one input. Call `evaluate`, `time` and `finish` in that order; `finish` is
/// still good after the others were cancelled.
class row_maker {
 public:
  /// All the arguments must outlive this.
  row_maker(const sweep_question& what, const sweep_schedule& schedule, tested_array& tested,
            input_report& input, const sweep_listener& listener);

  /// Reports the fraction of this input's evaluations that are done.
  void evaluate(progress& monitor);
  /// Returns how many plans the budget had no room for.
  std::uint64_t time(double budget, bool first_cell_only, progress& monitor);
  /// Puts the rows in order.
  void finish();

 private:
  struct known_bound {
    std::uint64_t slice;
    double rounding;  // all that a bound takes from the value
    std::optional<double> bound;
  };

  void evaluate(const sweep_task& task, progress& monitor);
  std::vector<double> run_batch(job& work, std::span<const std::uint64_t> runs);
  std::optional<double> bound(const result& r, std::size_t strategy_index, const job& work);
  void add_rows(const sweep_task& task, const result& r, std::size_t run_index);

  const sweep_question& what_;
  const sweep_schedule& schedule_;
  tested_array& tested_;
  input_report& input_;
  const sweep_listener& listener_;
  staging data_;
  std::uint64_t evaluated_ = 0;
  std::vector<std::uint32_t> places_;    // of each row so far, in the finished order
  std::vector<std::size_t> first_rows_;  // of each task so far

  // By strategy.
  std::vector<std::unordered_map<conditions, std::vector<known_bound>, conditions_hash>> bounds_;
};

}  // namespace sumscope::study
