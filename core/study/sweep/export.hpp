// A sweep as JSON and as CSV, which docs/sweep.md defines. Their fields are a promise.
#pragma once

#include "study/output_file.hpp"
#include "study/sweep.hpp"

namespace sumscope::study {

/// The shape that all the studies share, with the grid and each input's summary.
void write_sweep_json(const sweep_report& done, const byte_sink& sink);

/// A header and a line for each row, as in RFC 4180 but with plain line feeds.
void write_sweep_csv(const sweep_report& done, const byte_sink& sink);

/// In quotes, and after an apostrophe if a spreadsheet would take it for a formula or a number.
std::string csv_text(std::string_view text);

}  // namespace sumscope::study
