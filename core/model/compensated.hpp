#pragma once

#include "model/model.hpp"
#include "number/compensation.hpp"

namespace sumscope {

/// Deals the terms round robin to `lanes` (a power of two) compensated sums that start at +0, folds
/// them with `join`, and adds the correction. One Kahan lane drops its last correction, as the
/// textbook loop does.
///
/// Compensation turns an infinity into NaN, so where the result is not finite it is that of the
/// same lanes without compensation.
///
/// The textbook bound for Kahan's loop, 2u·Σ|x|, is false for some inputs. The bound here is a
/// running one: it adds up u times the result of every operation that can lose something.
model_ptr compensated_model(arithmetic types, compensation method, std::size_t lanes);

}  // namespace sumscope
