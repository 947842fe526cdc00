#pragma once

#include "strategy/statistic.hpp"
#include "study/truth.hpp"

namespace sumscope::study {

/// The true sum, mean or statistic. `with` is the other factor of a dot product. A standard
/// deviation is as `square_root` gives it.
exact_number true_result(values x, values with, operation op, statistic stat);

/// The same from the sum of the values and that of the products or the squares.
exact_number true_result(const long_accumulator& sum, const long_accumulator& products,
                         operation op, statistic stat);

}  // namespace sumscope::study
