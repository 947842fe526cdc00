#pragma once

#include "study/tested_array.hpp"

namespace sumscope::study {

/// For an input that has a worst result, and whose operation is not `per_slice`.
error_places locate_errors(const input_report& input, const tested_array& tested,
                           progress& monitor);

}  // namespace sumscope::study
