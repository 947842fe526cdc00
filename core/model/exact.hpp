#pragma once

#include "model/model.hpp"

namespace sumscope {

/// The true sum or mean, rounded once to the result type, so its bound is half a unit in the last
/// place. The accumulator type plays no part. The empty sum is +0, only −0s give −0, opposite
/// infinities give NaN, and only the final rounding can overflow.
model_ptr exact_model(arithmetic types);

}  // namespace sumscope
