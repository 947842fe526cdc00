// Short texts that every front end puts beside a result.
#pragma once

#include <array>

#include "report/facts.hpp"

namespace sumscope::report {

/// `weights: 10000 f32 values, shape 100x100, 100 sums along axis 0`. Safe to print.
std::string input_caption(const input_report& input);

/// The columns that make the keys of an input that has some. Safe to print.
std::vector<std::string> key_names(const input_report& input);

inline std::string_view output_noun(const input_report& input) {
  return input.entries ? "entry" : input.op.per_slice() ? "slice" : "output";
}

/// When a plan gives the same bits again: `anywhere`, `at threads=4`, ...
std::string guarantee_text(const plan& p);

/// `sum`, or `sum of the worst slice, [:, 17]`.
std::string truth_caption(const input_report& input);

/// The true result, if there is one.
document truth_line(const input_report& input);
/// The caption and the true result.
document input_heading(const input_report& input);

/// `Diagnosis`, or `Diagnosis of [:, 17]`.
std::string diagnosis_caption(const input_report& input);

/// An error for a table: in ulps, or `0.0012 abs` where the truth is zero, or `overflow`.
std::string error_cell(const exact_number& absolute, std::optional<double> ulps,
                       bool correctly_rounded);
std::string error_cell(const deviation& error);

/// Errors and bounds in the worst slice, all in one unit: the input's shared ulps or, where its
/// truth has none, absolute.
struct slice_cells {
  slice_cells(const input_report& input, const result& r);

  /// `ulps`, or nothing, to follow a column's title.
  static std::string_view unit(const input_report& input);
  /// A sentence or two on that unit.
  static std::string note(const input_report& input);

  std::string error;
  std::string bound;
};

/// Errors over all slices.
struct overall_cells {
  overall_cells(const overall_error& all, std::uint64_t slices);

  static constexpr std::array<const char*, 4> titles = {"rel. L2", "max error", "max ulps",
                                                        "correct"};
  static std::string note(const input_report& input);

  std::array<std::string, 4> texts;
};

/// `91%`. Never `all` or `none` unless it is exactly that.
std::string share_cell(double share);

/// A number as it is printed, with the digits in [first_wrong, end_wrong) wrong.
struct marked_number {
  std::string text;
  std::size_t first_wrong = 0;
  std::size_t end_wrong = 0;
};

/// A digit is right if `error` is at most half a unit in its place. A number that is wrong beyond
/// its last digit gains zeros up to the first wrong one. One that is not finite is wrong whole.
marked_number mark_wrong_digits(std::string text, double error);

}  // namespace sumscope::report
