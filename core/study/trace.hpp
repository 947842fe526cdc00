// Where in a sum its error was made: addition by addition, or against position for a long one.
#pragma once

#include "base/progress.hpp"
#include "operation/truth.hpp"
#include "strategy/plan.hpp"

namespace sumscope::study {

/// A tree of more terms could not be told apart on a screen, and `running_error` serves instead.
inline constexpr std::uint64_t max_traced_terms = 1 << 16;

struct addition_tree {
  std::string label;  ///< safe to print
  dtype accumulator = dtype::f64;
  std::uint64_t count = 0;  ///< of the whole sum's terms
  std::vector<trace_step> steps;
  /// What each step added to the error. They sum to the accumulator's.
  std::vector<double> errors;
  /// Absent for a strategy that has no steps to show.
  std::optional<traced> root;
  bool never_rounds = false;  ///< if so, that is why it has none

  double value = 0;  ///< the operation's result, in the result type
  dtype round_to = dtype::f64;
  exact_number truth;
  deviation error;

  /// Where the step that made `node` is in `steps`, if it is there.
  std::optional<std::size_t> find(std::int64_t node) const;
};

/// A plan with one output, and its operands.
struct traced_task {
  plan what;
  values x;
  values with = {};
};

/// The model's additions, as `job::trace` reports them. A race is one simulated outcome. Terms are
/// numbered in the order that the strategy sees them.
addition_tree trace_tree(const traced_task& task);

/// An order of additions that `sumscope.probe` recovered. Operands are numbered as `traced::node`.
struct tree_file {
  std::string label;  ///< safe to print
  std::uint64_t count = 0;
  dtype type = dtype::f64;
  dtype accumulator = dtype::f64;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> additions;
};

/// Throws `error` for a file that is damaged or not one tree over all its terms.
tree_file read_tree_file(const std::string& path);

/// That order on the first values of `x`. Throws `error` if there are too few.
addition_tree trace_tree(const tree_file& order, values x);

/// The result less the exact sum of the operands, corrections included. Not finite where the step
/// is the first to leave the finite numbers, and 0 after that.
double error_of(const trace_step& step);

/// The steps [first, first + count) of that sum, or those that it has, and no `root`.
addition_tree trace_steps(const traced_task& task, std::uint64_t first, std::uint64_t count,
                          progress& monitor = progress::none());

/// At most `count` of the steps of `run` that are connected to this one, the nearest first taken.
addition_tree part_around(const addition_tree& run, std::uint64_t step, std::size_t count);

struct error_so_far {
  std::uint64_t terms = 0;
  double error = 0;  ///< of all the steps that involve no later term
  /// Of the steps whose last term came since the position before, the one that erred most.
  std::optional<std::uint64_t> step;
};

/// Steps are numbered from 0.
struct error_history {
  std::uint64_t steps = 0;
  std::optional<std::uint64_t> worst;  ///< the first with the greatest error, if any errs
  std::optional<std::uint64_t>
      first_lost;                   ///< the first that erred by leaving an operand as it was
  std::vector<error_so_far> curve;  ///< empty for a strategy that has no steps to show
};

/// At `samples` or fewer evenly spaced positions, the last being the end.
error_history running_error(const traced_task& task, std::size_t samples,
                            progress& monitor = progress::none());
/// The same for a whole tree, at its end alone.
error_history running_error(const addition_tree& whole);

}  // namespace sumscope::study
