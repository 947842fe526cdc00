// What `sum` prints. It is written piece by piece, since it can be larger than the data.
#pragma once

#include "io/generators/write.hpp"
#include "report/facts.hpp"

namespace sumscope::report {

/// A value to a line, after its key, and whichever of the name and the strategy is needed to tell
/// lines apart.
void write_values(const data_report& done, const byte_sink& out);

/// The same as a file of any format. A binary one holds one array, with no keys. A table has a row
/// for each place along the first axis. Throws `error`, before any output, for what does not fit.
void write_values(const data_report& done, io::output_format format, const byte_sink& out);

}  // namespace sumscope::report
