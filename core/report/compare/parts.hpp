// What the files behind a verdict's words share.
#pragma once

#include "compare/grounds.hpp"
#include "report/compare/compare.hpp"

namespace sumscope::report {

using namespace compare;

/// "Every bit is the same.", or what is true where `set_aside` is not empty.
std::string headline_of_identical(const std::vector<std::string>& set_aside);

/// Adds what two folders show, to the words about the pair that was judged.
void tell_folders(verdict_words& words, const diff_report& done);

}  // namespace sumscope::report
