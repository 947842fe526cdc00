#pragma once

#include "study/operands.hpp"
#include "sum/keyed.hpp"
#include "sum/term_totals.hpp"

namespace sumscope::study {

/// The exact totals behind each output of a prefix, window or keyed operation, for the numbers as
/// they are stored.
class output_totals {
 public:
  /// `of` must outlive this.
  output_totals(const operands& of, const operation& op);

  /// Quick for the output that follows the last one in its slice.
  exact_totals at(std::uint64_t output);

  /// As `for_each_total`.
  void for_each(std::uint64_t first, std::uint64_t last,
                const std::function<void(std::uint64_t, exact_totals&)>& use);

  /// `at(i).approximate` for each output i.
  std::vector<estimate> approximate_all();

 private:
  void change(std::uint64_t row, bool removing);
  void approximate_slice(std::uint64_t slice, estimate* outputs);

  slices x_;
  slices outputs_;
  operation op_;
  std::vector<values> layers_;
  std::vector<double> rest_;
  std::optional<rows_by_key> sorted_;
  term_totals totals_;
  std::uint64_t start_ = 0;  // of the slice
  std::uint64_t first_ = 0;
  std::uint64_t last_ = 0;
};

}  // namespace sumscope::study
