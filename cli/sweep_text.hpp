// A sweep for the terminal.
#pragma once

#include "study/sweep.hpp"
#include "study/sweep/summary.hpp"

namespace sumscope::cli {

std::string sweep_text(const study::sweep_report& done, bool colour);

/// How far an incomplete sweep came.
std::string interruption_text(const study::sweep_report& done);

/// The summaries of each input.
using sweep_summaries = std::vector<std::vector<study::strategy_summary>>;

/// Heat maps of error and time, and histograms over the seeds, each after an empty line.
std::string sweep_plots(const study::sweep_report& done, const sweep_summaries& summaries,
                        bool colour);

/// The strategy, with a star if all its runs were simulated, and with `(*)` if some were.
std::string strategy_label(const study::strategy_summary& s);

/// The time of a row that has one, with `~` before it if it is noisy.
std::string time_text(const study::result& r);

}  // namespace sumscope::cli
