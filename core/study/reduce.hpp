// Any operation by any strategy on data in memory, with no report: for callers that want only the
// values, and want them soon.
//
//   choices chosen;
//   choose_op(chosen, "var");  // sum, mean, var, std or dot
//   chosen.stat.ddof = 1;
//   chosen.at.set(condition::threads, 4);
//   reduce(make_plan(strategy::parse("exact"), x.all.type, chosen), x, {}, results);
#pragma once

#include "strategy/plan.hpp"

namespace sumscope::study {

/// Writes `x.count()` results, each a value of the plan's result type. `with` is the other factor
/// of a dot product, of the type and layout of `x`, and is otherwise ignored. `exact` copies
/// nothing but strided slices; a statistic by any other strategy makes one temporary array. Throws
/// `error` for factors that do not match.
void reduce(const plan& p, const slices& x, values with, double* results);

}  // namespace sumscope::study
