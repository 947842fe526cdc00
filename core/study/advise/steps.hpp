// The steps of `advise`, in the order in which it takes them.
#pragma once

#include <map>
#include <variant>

#include "study/advise.hpp"
#include "study/subject.hpp"

namespace sumscope::study {

/// What every step is given.
struct inquiry {
  const question& asked;
  const demands& wanted;
  progress& monitor;

  bool is_fixed(condition c) const { return asked.chosen.at.has(c); }
  /// The languages in which code is wanted.
  std::vector<language> languages() const;
  /// Whether each rank is to add a shard of the data.
  bool is_sharded() const { return wanted.same_across.contains(condition::ranks); }
  /// As `write_snippet`, for the whole data or for shards.
  std::optional<snippet> code_for(const plan& p, language written_in) const {
    return is_sharded() ? write_sharded_snippet(p, written_in) : write_snippet(p, written_in);
  }
};

/// A candidate or why there is none, by the strategy, the data's type and whether it is widened.
/// Finding out means writing its code, which is too slow to repeat for every tensor.
using enrolments =
    std::map<std::tuple<std::string, dtype, bool>, std::variant<candidate, std::string>>;

/// The table's strategies that the target runs and that can be handed over, not yet evaluated.
void gather_candidates(advice& into, const slices& x, depth how_deep, const inquiry& q,
                       enrolments& known);

/// Takes GPU times, and the launch shapes that gave them, from the results file if there is one.
void borrow_times(advice& into, const slices& x, const inquiry& q);

/// Finds the worst error of each under a spread of conditions and orders of the data.
void try_conditions(std::span<candidate* const> tried, subject& tested, const inquiry& q);

/// The same for one plan, with the data in the order given.
trial_error try_unshuffled(const plan& p, subject& tested, const inquiry& q);

/// Sets `basis` and the bound of one that qualifies.
void prove_budget(candidate& c, const subject& tested, const inquiry& q);

void time_candidates(advice& into, const subject& tested, depth how_deep, const inquiry& q);

/// Sorts the candidates and sets `by_speed` and `rival`. `informative` is false where the data is
/// no ground for preferring a weaker guarantee.
void rank_candidates(advice& into, bool informative, target where);

/// The time by which candidates are ranked.
std::optional<speed> ranking_time(const candidate& c, target where);

/// Whether their times, which both must have, differ by less than their noise.
bool is_tie(const candidate& one, const candidate& other, target where);

void try_harder_inputs(advice& into, subject& tested, const inquiry& q);

/// Fills in the verdicts and the findings. `input` is null for the advice on all inputs together.
void word_advice(advice& into, const input_report* input, const inquiry& q);

/// `threads and run`.
std::string conditions_text(condition_set set, std::string_view last = "and");

/// What to relax, where nothing qualifies.
finding relaxations(const advice& failed, const input_report& input, const inquiry& q);

}  // namespace sumscope::study
