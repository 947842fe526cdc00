#pragma once

#include "study/repeat.hpp"

namespace sumscope::cli {

/// The verdict, the evidence, the tables and what to try. Long tables are cut unless `all`.
std::string diff_text(const study::diff_report& done, bool all);

/// That of the runs' comparison, and then a line for each run.
std::string repeat_text(const study::repeat_report& done);

}  // namespace sumscope::cli
