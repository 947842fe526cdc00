#pragma once

#include "model/model.hpp"

namespace sumscope {

/// A chain by rising magnitude, the positive term first in a tie and NaNs last. Its bound is the
/// running one, u·Σ|partial sums|, since sorting is done to keep those small.
model_ptr sorted_model(arithmetic types);

}  // namespace sumscope
