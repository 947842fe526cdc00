// Every strategy on the user's numbers: how wrong, how fast, why, and what to use.
#pragma once

#include "study/results.hpp"

namespace sumscope::study {

enum class depth : std::uint8_t {
  /// Errors, the condition number, and NaNs and infinities. Unless strategies are named, it leaves
  /// out those that are slow or only simulated.
  summary,
  full,
};

/// Hands over each array: with `depth::full` if it is the only one, and otherwise with `several`.
void load_to_depth(io::input& source, depth several,
                   const std::function<void(io::array, depth)>& use);

/// Analyses each array that `wanted` selects: in full if there is one, and otherwise to the depth
/// `several`.
data_report analyze(io::request wanted, const question& asked, depth several = depth::full,
                    progress& monitor = progress::none());

/// Hands over the summary of each array of `source`, which `wanted` opened, as soon as it is known.
/// Returns the notes.
std::vector<std::string> summarize_each(io::input& source, const io::request& wanted,
                                        const question& asked,
                                        const std::function<void(const input_report&)>& use,
                                        progress& monitor = progress::none());

/// The same as the first for an array in memory.
data_report analyze(io::array data, const question& asked, progress& monitor = progress::none());

}  // namespace sumscope::study
