// What fingerprint, diff and repeat share.
#pragma once

#include "command.hpp"
#include "study/diff.hpp"

namespace sumscope::cli {

struct comparing_settings {
  io::request reading;
  study::selection wanted;
  bool json = false;
};

/// --select, --ignore, --json and the options for reading, which write to `settings`.
void add_comparing_options(std::vector<option>& options, comparing_settings& settings);

/// The verdict, the evidence, the tables and what to try. Long tables are cut unless `all`.
std::string diff_text(const study::diff_report& done, bool all);

}  // namespace sumscope::cli
