// Small plots that fit the page. Nothing in them depends on colour, which only adds to the text.
#pragma once

#include "report/document.hpp"

namespace sumscope::report {

/// Each cell's text where they all fit, and otherwise a mark for each, with a key. Where even those
/// do not fit, neighbours share a cell, which shows the greatest of them.
std::string draw(const heat_map& full, bool colour);

/// The titles go over the labels, the remarks and the counts.
std::string draw(const std::vector<bar>& bars, const std::array<std::string, 3>& titles,
                 bool colour);

}  // namespace sumscope::report
