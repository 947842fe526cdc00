// The steps of `advise`, in the order in which it takes them.
#pragma once

#include <map>
#include <variant>

#include "study/advise.hpp"
#include "study/tested_array.hpp"

namespace sumscope::study {

/// What every step is given.
struct inquiry {
  const question& asked;
  const demands& wanted;
  progress& monitor;

  bool is_fixed(condition c) const { return asked.chosen.at.has(c); }
};

/// A candidate or why there is none, by the strategy, the data's type and whether it is widened.
/// Finding out means writing its code, which is too slow to repeat for every tensor.
using enrolments =
    std::map<std::tuple<std::string, dtype, bool>, std::variant<candidate, omission_reason>>;

/// The table's strategies that the target runs and that can be handed over, not yet evaluated.
void gather_candidates(advice& into, const slices& x, depth how_deep, const inquiry& q,
                       enrolments& known);

/// Takes GPU times, and the launch shapes that gave them, from the results file if there is one.
void borrow_times(advice& into, const slices& x, const inquiry& q);

/// Finds the worst error of each under a spread of conditions and orders of the data.
void try_conditions(std::span<candidate* const> tried, tested_array& tested, const inquiry& q);

/// The same for one plan, with the data in the order given.
trial_error try_unshuffled(const plan& p, tested_array& tested, const inquiry& q);

/// Sets `basis` and the bound of one that qualifies.
void prove_budget(candidate& c, const tested_array& tested, const inquiry& q);

void time_candidates(advice& into, const tested_array& tested, depth how_deep, const inquiry& q);

/// Sorts the candidates and sets `by_speed`, `rival` and `slowdown`. `informative` is false where
/// the data is no ground for preferring a weaker guarantee.
void rank_candidates(advice& into, bool informative, target where);

void try_harder_inputs(advice& into, tested_array& tested, const inquiry& q);

}  // namespace sumscope::study
