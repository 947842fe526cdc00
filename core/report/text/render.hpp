// A document as plain text that fits the page: for the terminal, and for `print` in Python.
#pragma once

#include "report/document.hpp"

namespace sumscope::report {

/// Nothing depends on `colour`, which only adds to the plots.
std::string text_of(const document& shown, bool colour = false);

}  // namespace sumscope::report
