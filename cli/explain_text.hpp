#pragma once

#include "study/explain.hpp"

namespace sumscope::cli {

/// The whole page: the inputs, and each explanation with its matches.
std::string explain_text(const study::explain_report& done);

}  // namespace sumscope::cli
