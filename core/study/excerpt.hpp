// Parts of an array, to be studied as if each were the whole input.
#pragma once

#include "study/results.hpp"

namespace sumscope::study {

/// An array and what is asked of it. The other factor of a dot product must be in memory.
struct excerpt {
  io::array data;
  question asked;
};

/// Closes the gaps of `data`, reads the other factor that `asked.with` names, and lays it out in
/// the same way. `first` is how `data` was read. Throws `error` if that cannot be done. The other
/// operands of a matrix product stay requests.
excerpt prepare_excerpt(io::array data, question asked, const io::request& first,
                        progress& monitor = progress::none());

/// The first `count` values in C order, as a vector. It shares the array's memory.
excerpt first_values(excerpt whole, std::uint64_t count);

/// The slice along the axis in which the strategies err most, as a vector named `w[:, 17]`. With no
/// axis, the whole array.
excerpt worst_slice(const excerpt& whole, progress& monitor = progress::none());

/// 1, then about `per_decade` lengths in each power of ten, and `most` itself.
std::vector<std::uint64_t> lengths_up_to(std::uint64_t most, int per_decade);

/// Each strategy's values and errors, with no bounds, times or diagnosis.
input_report evaluate_once(const excerpt& whole, progress& monitor = progress::none());

/// The true result and the condition number, from `exact` alone.
input_report outline(excerpt whole, progress& monitor = progress::none());

}  // namespace sumscope::study
