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
  std::uint64_t count = 0;
  std::vector<trace_step> steps;
  /// What each step added to the error. They sum to the accumulator's.
  std::vector<double> errors;
  /// Absent for a strategy that has no steps to show.
  std::optional<traced> root;

  double value = 0;  ///< the sum, in the result type
  dtype round_to = dtype::f64;
  exact_number truth;
  deviation error;
};

/// The model's additions for the sum of `x`, whatever the plan's operation. A race is one simulated
/// outcome. Terms are numbered in the order that the strategy sees them.
addition_tree trace_tree(const plan& p, values x);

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

/// Whether the bit of weight 2^place is set in a finite |value|.
bool bit_at(double value, int place);

/// Places are powers of two.
struct bit_places {
  int highest = 0;
  int lowest = 0;
};

/// Those of a value's significand in `type`, and any lower set bits of a term that is wider.
/// Nothing for a zero, or for what is not finite.
std::optional<bit_places> places_of(double value, dtype type);

/// What one step did to the bits of its operands.
struct step_loss {
  std::optional<int> last_place;  ///< of the result, unless that is not finite
  int bits_lost = 0;              ///< the operands' set bits below it
  bool swallowed = false;         ///< whether one operand left the other unchanged
  double error_ulps = 0;          ///< in units of the last place
};

step_loss loss_in(const trace_step& step, dtype accumulator);

/// In the shortest digits of `accumulator`, or of f64 for a term that it cannot hold.
std::string operand_text(double value, dtype accumulator);

struct error_so_far {
  std::uint64_t terms = 0;
  double error = 0;  ///< of all the steps that involve no later term
};

/// At `samples` or fewer evenly spaced positions, the last being the end. Empty for a strategy that
/// has no steps to show.
std::vector<error_so_far> running_error(const plan& p, values x, std::size_t samples,
                                        progress& monitor = progress::none());

}  // namespace sumscope::study
