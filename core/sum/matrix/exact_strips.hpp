// How `exact` proves the entries of a matrix product, a strip at a time. Each way is left to the
// next only for the entries that it could not decide.
//
// 1. A double holds the product of two narrower numbers, so such factors are multiplied in plain
//    doubles. The product of a row's and a column's 2-norms is at least Σ|a·b|, which bounds the
//    error. An entry is decided if all within that bound rounds alike.
// 2. A tie or a zero never is. But if every term is a multiple of q and Σ|a·b| < 2^53·q, no
//    addition rounded at all. The lowest bits set in the row and in the column give q.
// 3. Factors or results in f64, and strips that cancel, are multiplied with each product split: its
//    high bits go to a sum that stays in one binade and so is exact, and the rest to a second. That
//    gives about 85 bits, and the same two tests follow.
// 4. What remains goes to the long accumulator.
#pragma once

#include "sum/matrix/workspace.hpp"

namespace sumscope {

class exact_strips {
 public:
  explicit exact_strips(unsigned simd);

  /// The strips that follow are this block's, from left to right, each named by its first column.
  void start_block(const matrix_product& block);

  /// For a strip whose sums were taken in plain doubles, bias included, with no term passing more
  /// than `height` additions. The squares are each line's sum of them. Sets `sums` to the results.
  void settle_plain(std::size_t column, double* sums, std::size_t height, const double* row_squares,
                    const double* column_squares);

  /// Finds the same from nothing, for any types.
  void compute(std::size_t column, double* sums);

 private:
  /// For each of a block's rows or columns, the sum of its squares and a power of two that divides
  /// all its values.
  struct line_measures {
    std::vector<double> squares;
    std::vector<double> quanta;
    std::size_t end = 0;  ///< of those that were measured
  };

  void measure(const matrix_product& lines, std::size_t first, std::size_t last,
               line_measures& into);
  /// Calls `decide(row, column)` for each open entry, and closes those for which it returns true.
  template <class Decide>
  void decide_open(Decide decide);
  std::size_t count_open() const;

  void measure_rows();
  /// Measures the rows, and the columns of the strip in hand.
  void measure_lines();
  /// Whether measuring takes less time than the long accumulator would for the open entries.
  bool is_worth_measuring() const;
  double quantum(std::size_t row, std::size_t column) const;

  void settle_split(double* sums);
  void settle_singly(double* sums);

  const matrix_kernels& kernels_;
  unsigned simd_;
  panel_pair<double> panels_;
  scratch<double> parts_;
  scratch<double> lines_;
  std::vector<std::uint64_t> open_;  // for each row, a bit for each entry not yet decided
  matrix_product block_;
  matrix_product strip_;
  std::size_t column_ = 0;  // of the strip
  line_measures rows_;
  line_measures columns_;
  double spacing_ = 0;  // the `least_spacing` of the block's `b`, once it was needed
};

}  // namespace sumscope
