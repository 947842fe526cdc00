// What `sum` prints. It is written piece by piece, since it can be larger than the data.
#pragma once

#include "os/output_file.hpp"
#include "report/facts.hpp"

namespace sumscope::report {

/// A value to a line, after whichever of the name and the strategy is needed to tell lines apart.
void write_values(const data_report& done, const byte_sink& out);

}  // namespace sumscope::report
