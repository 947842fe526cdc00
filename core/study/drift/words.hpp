#pragma once

#include "study/drift.hpp"

namespace sumscope::study {

/// For a report whose training has ended.
std::vector<finding> drift_findings(const drift_report& done);

}  // namespace sumscope::study
