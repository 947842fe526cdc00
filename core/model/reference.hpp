// The oracle for `exact`: the same results through Boost.Multiprecision and the C library, sharing
// no arithmetic with it.
#pragma once

#include "base/rational.hpp"
#include "model/model.hpp"

namespace sumscope {

/// The true sum of the finite values of `x`.
rational reference_sum(values x);

model_ptr reference_model(arithmetic types);

}  // namespace sumscope
