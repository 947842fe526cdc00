#pragma once

#include "study/report.hpp"

namespace sumscope::cli {

/// The whole page: the table and the diagnosis for one input, and a line for each of several.
std::string analysis_text(const study::report& done);

}  // namespace sumscope::cli
