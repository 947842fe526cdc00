// Results as flat rows, whether they were computed here or recorded elsewhere, and the selections
// that a plot makes among them.
#pragma once

#include "report/facts.hpp"
#include "study/results_file.hpp"

namespace sumscope::report {

/// With an axis, the value is that of the result's own worst slice.
recorded_row row_of(const input_report& input, const result& r);

/// The same for the input's worst slice, and in its `ulp_type`, so that its rows can be compared.
recorded_row compared_row(const input_report& input, const result& r);

/// Where the result types differ, restates all ulps in those of each row's usual accumulator.
std::vector<recorded_row> in_one_unit(std::span<const recorded_row> rows);

/// The rows of a file with what it leaves unsaid filled in: the guarantees of the strategies that
/// this build knows, and the conditions under which a CPU kernel runs by default.
std::vector<recorded_row> completed_rows(const results_file& file);

/// What rows have in common when they differ at most in a generator's length and condition number:
/// `gen:normal,seed=1 (f32)`.
std::string family_of(const recorded_row& row);

/// The `cond` in a generator's name.
std::optional<double> generated_condition_number(const recorded_row& row);

/// The subject, and where it ran if that was a GPU.
std::string series_of(const recorded_row& row);

/// What a plot puts on its axes.
struct plot_axes {
  condition_set varied = {};
  bool count = false;
  bool condition_number = false;
};

/// For each series, its largest set of rows that differ in nothing but `axes`; of equal sets, the
/// one with the longest input. Sets of fewer than `least` points are left out.
std::vector<recorded_row> rows_along(std::span<const recorded_row> rows, const plot_axes& axes,
                                     std::size_t least = 2);

/// One row for each series, all for one input: the input that has most series, and the rows that
/// are nearest to `wanted`, or else first.
std::vector<recorded_row> rows_at(std::span<const recorded_row> rows, const conditions& wanted);

/// Whether any error is known in ulps. Otherwise a plot shows absolute errors.
bool has_ulps(std::span<const recorded_row> rows);

/// The size of the error in ulps or absolutely. Infinite for an overflow, a wrong NaN, or a missed
/// zero in ulps.
std::optional<double> error_size(const recorded_row& row, bool in_ulps);

/// The bound in ulps or absolutely, where there is one.
std::optional<double> bound_size(const recorded_row& row, bool in_ulps);

/// The timed rows that no other beats in both time and error, fastest first.
std::vector<std::size_t> pareto_front(std::span<const recorded_row> rows, bool in_ulps);

/// A bar's edges are distances from the true result, or not finite.
struct lattice_bar {
  double low = 0;
  double high = 0;
  double least = 0;  ///< of the results that it can hold
  double greatest = 0;
  std::uint64_t runs = 0;
  std::size_t first_row = 0;
};

/// Results counted on the representable numbers, with the true result at 0.
struct lattice_histogram {
  std::vector<lattice_bar> bars;  ///< none is empty
  /// The representable numbers around the bars, or nothing if they are too many to tell apart.
  std::vector<double> lattice;
  std::size_t distinct = 0;
  bool in_ulps = false;
  bool has_finite_truth = false;
};

/// For rows that have a value, and share their input and result type.
lattice_histogram histogram_of(std::span<const recorded_row> rows, std::size_t max_bars);

}  // namespace sumscope::report
