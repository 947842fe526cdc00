// A report is about what the studies found, and uses their names as its own.
#pragma once

#include "report/document.hpp"
#include "study/results.hpp"

namespace sumscope::report {

using namespace study;

}  // namespace sumscope::report
