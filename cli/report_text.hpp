// The parts of a report that several commands print alike.
#pragma once

#include "study/report.hpp"

namespace sumscope::cli {

class console;

/// The name, the size and the true result of an input.
std::string heading(const study::input_report& input);
/// The second half of that.
std::string truth_line(const study::input_report& input);

/// A list, with the details of each finding under it.
std::string findings_text(const std::vector<study::finding>& findings);

/// A value to a line, after whichever of the name and the strategy is needed to tell lines apart.
void print_values(const study::report& done, console& terminal);

}  // namespace sumscope::cli
