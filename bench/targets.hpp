// The project's speed targets: each is a ratio of two cases of one run.
#pragma once

#include "recorder.hpp"

namespace sumscope::bench {

std::vector<bench_case> target_cases();

/// A Markdown table of the ratios whose cases both ran, or nothing if there are none.
std::string target_table(const recorder& results);

}  // namespace sumscope::bench
