#pragma once

#include "study/drift.hpp"

namespace sumscope::cli {

/// The whole page: the set-up, some of the steps, the findings and the changed predictions.
std::string drift_text(const study::drift_report& done);

}  // namespace sumscope::cli
