#pragma once

#include "study/advise.hpp"

namespace sumscope::cli {

/// The whole page: all the evidence for one input, and a line for each of several.
std::string advice_text(const study::advice_report& done);

}  // namespace sumscope::cli
