// A sweep for people and for programs. docs/sweep.md defines the JSON and the CSV.
#pragma once

#include "os/output_file.hpp"
#include "report/facts.hpp"
#include "study/sweep.hpp"
#include "study/sweep/summary.hpp"

namespace sumscope::report {

document sweep_document(const sweep_report& done);

/// How far an incomplete sweep came.
std::string interruption_text(const sweep_report& done);
/// `moved by offset and simd`, `no variation seen in 48 runs`, `guaranteed`, ...
std::string verdict_text(const strategy_summary& s);
/// The strategy, with a star if all its runs were simulated, and with `(*)` if some were.
std::string strategy_label(const strategy_summary& s);

/// The summaries of each input.
using sweep_summaries = std::vector<std::vector<strategy_summary>>;

/// Writes the cells of a page, and remembers which marks need a footnote.
struct marked_cells {
  bool any_absolute = false;
  bool any_noisy = false;

  std::string error(const deviation& found);
  /// Of a row that has a time.
  std::string time(const result& r);
};

/// Heat maps of error and time, and histograms over the seeds.
document sweep_plots(const sweep_report& done, const sweep_summaries& summaries,
                     marked_cells& cells);

/// The shape that all the studies share, with the grid and each input's summary.
void write_sweep_json(const sweep_report& done, const byte_sink& sink);
/// A header and a line for each row, as in RFC 4180 but with plain line feeds.
void write_sweep_csv(const sweep_report& done, const byte_sink& sink);
/// In quotes, and after an apostrophe if a spreadsheet would take it for a formula or a number.
std::string csv_text(std::string_view text);

}  // namespace sumscope::report
