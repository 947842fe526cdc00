#pragma once

#include "strategy/statistic.hpp"
#include "study/truth.hpp"

namespace sumscope::study {

/// The true sum, mean or statistic. `with` is the other factor of a dot product. A standard
/// deviation is as `square_root` gives it.
exact_number true_result(values x, values with, operation op, statistic stat);

}  // namespace sumscope::study
