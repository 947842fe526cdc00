#include "study/reduce.hpp"

#include <algorithm>

#include "strategy/statistic_job.hpp"

namespace sumscope::study {

void reduce(const plan& p, const slices& x, values with, double* results) {
  check_operands(p.stat, x.all, with);
  // Neither the order nor the place of the data can change these.
  if (p.stat && p.how.info().accumulator == accumulator_rule::exact) {
    return exact_statistic(p, x, with, results);
  }
  std::ranges::copy(job(p, x, with).run(), results);
}

}  // namespace sumscope::study
