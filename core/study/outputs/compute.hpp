#pragma once

#include "study/operands.hpp"

namespace sumscope::study {

/// What `sum` gives for a plan that is not `per_slice`. The exact prefixes and windows of a large
/// array are `streamed`, and keep the array alive. `integers` is `gives_integers`.
result compute_outputs(const plan& p, const operands& of, bool integers);

}  // namespace sumscope::study
