// Where among many outputs the error is, and one output as a sum of its own.
#pragma once

#include "study/excerpt.hpp"

namespace sumscope::study {

/// Neighbouring places, and the worst output at any of them. A place is a slice, a position along
/// the slices, a key, or an entry's row and column.
struct output_cell {
  std::uint64_t row = 0;
  std::uint64_t column = 0;
  std::uint64_t output = 0;  ///< in C order
  std::string name;          ///< as `slice_text`
  double value = 0;
  exact_number truth;
  deviation error;
};

struct output_errors {
  input_report input;  ///< with the one result
  /// Of the places. Only a matrix product has more than one row, and its batches are stacked.
  std::uint64_t rows = 1;
  std::uint64_t columns = 0;
  std::uint64_t cell_height = 1;
  std::uint64_t cell_width = 1;
  std::vector<output_cell> cells;  ///< worst first
  std::uint64_t studied = 0;
  std::uint64_t correctly_rounded = 0;
};

/// For the first strategy of a question with several outputs. Errors are ranked in ulps, or else
/// absolutely.
output_errors errors_by_output(const excerpt& whole, bool in_ulps,
                               progress& monitor = progress::none());

/// The terms of one output as a vector, and the question that sums them alone: a prefix's is a sum,
/// and an entry's a dot product. Throws `error` if there is no such output.
excerpt terms_of(const excerpt& whole, std::uint64_t output, progress& monitor = progress::none());

}  // namespace sumscope::study
