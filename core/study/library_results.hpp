#pragma once

#include "study/excerpt.hpp"
#include "study/explain.hpp"

namespace sumscope::study {

/// What each library's model gives under the default conditions, as the `outcomes` of a report with
/// no explanations. It takes a small fraction of the time of a search.
explain_report library_results(excerpt whole, progress& monitor = progress::none());

}  // namespace sumscope::study
