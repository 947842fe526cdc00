#pragma once

#include "study/results.hpp"

namespace sumscope::study {

/// The values alone: no errors, bounds or times. `exact` and `fixed` take the input as it arrives.
/// For the other strategies, text and pipes go through a temporary file. Kernels whose bits do not
/// depend on it use every core, unless the question sets `threads`.
data_report sum(const io::request& wanted, const question& asked,
                progress& monitor = progress::none());

/// The same for an array in memory.
data_report sum(io::array data, const question& asked, progress& monitor = progress::none());

}  // namespace sumscope::study
