// From a shape and an axis to slices, and from indices back to coordinates.
#pragma once

#include "base/shape.hpp"
#include "study/results.hpp"

namespace sumscope::study {

/// A report on `info` with no results yet. Nothing if the array lacks the question's axis.
std::optional<input_report> start_report(const io::description& info, const question& asked);

/// The same for the only array. Throws `error` if it lacks the axis.
input_report start_lone_report(const io::description& info, const question& asked);

/// Says which arrays were left out for lack of the axis. Throws `error` if that was all of them.
void note_missing_axis(data_report& into, const std::vector<io::description>& lacking,
                       const question& asked);

/// `p` for an array like that, whose form can change a library's order.
plan formed(plan p, const io::description& info);

slices slices_of(values x, const input_report& input);

/// Whether its results have several values each.
inline bool is_sliced(const input_report& input) {
  return !input.results.empty() && input.results.front().values.size() > 1;
}

/// The number and the shape of the values in each of its results. A study of a matrix product may
/// have fewer than that shape.
std::uint64_t output_count(const input_report& input);
std::vector<std::uint64_t> output_shape(const input_report& input);

/// The cells of one key, as `north, 2024` or `region=north, year=2024`. Safe to print.
std::string key_text(const io::row_keys& keys, std::uint64_t key, bool named = false);

/// The terms of an output as NumPy indexes them, `[:, 17]` or `[5:15]`, or its key. The input must
/// have arrays for results.
std::string slice_text(std::uint64_t slice, const input_report& input);

}  // namespace sumscope::study
