// The cells and captions of the advice's tables, as every front end writes them. A cell is empty
// where its figure does not exist.
#pragma once

#include "study/advise.hpp"

namespace sumscope::study {

/// Whether it adds in another type than its data usually gets.
bool has_unusual_accumulator(const candidate& c);

/// `best; proved`, or `no: over budget`.
std::string verdict_cell(const candidate& c);

/// `4.6 ulps`, `0.0012`, `inf`, or for a missed zero in ulps, `0.0012 (absolute)`.
std::string error_text(const trial_error& e, bool absolute);

/// The same for a column whose title has the unit: `4.6`, `0.0012 abs`.
std::string error_cell(const trial_error& e, bool absolute);

/// Whether a trial on harder data is to be marked.
bool is_over_budget(const trial_error& e, const demands& wanted);

/// `Left out sorted: it is slow, and exact promises more.`
std::string omission_text(const omission& left_out);

/// `the same size`, or `only 1000000 values`.
std::string harder_size_text(const advice& a);

/// `on harder data of the same size`, and of the same scale for an absolute budget.
std::string harder_caption(const advice& a, const demands& wanted);

std::string tolerance_caption(const tolerances& all);

/// What the columns mean, and why a tolerance is missing.
std::string tolerance_note(const tolerances& all);

struct tolerance_cells {
  explicit tolerance_cells(const tolerance& t);

  std::string kind;
  std::string covers;
  std::string absolute;
  std::string catches_above;
  std::string share;  ///< never `all` or `none` unless it is exactly that
  std::string origin;
};

}  // namespace sumscope::study
