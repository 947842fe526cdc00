// How fast text is parsed, in the forms that programs usually write.
#pragma once

#include <string>

#include "recorder.hpp"

namespace sumscope::bench {

/// The rows are named `text/FORM`.
void register_text_cases();

/// In Markdown, and empty if no such row ran.
std::string text_table(const recorder& results);

}  // namespace sumscope::bench
