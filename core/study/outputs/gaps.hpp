// Missing values in prefix, window and keyed operations. They keep their places, and are no terms.
#pragma once

#include "study/operands.hpp"
#include "sum/output_rule.hpp"

namespace sumscope::study {

/// For the exact kernels.
skipping gaps_of(const io::description& info);

/// For the other strategies and the studies: operands with the same true outputs. A sum gets zeros
/// for its gaps, and keys lose those rows. Throws `error` where neither will do.
operands without_gaps(const operands& of, const operation& op);

}  // namespace sumscope::study
