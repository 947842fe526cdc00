#pragma once

#include <map>

#include "base/array_buffer.hpp"
#include "study/outputs/totals.hpp"

namespace sumscope::study {

/// An array made ready for many plans: held in an aligned buffer, so that timings are fair, and
/// with the truth of each slice known.
class tested_array {
 public:
  /// The data starts `offset` elements past a 256-byte boundary.
  /// `with` is the other factor of a dot product.
  tested_array(const slices& x, const operation& op, std::uint64_t offset = 0, values with = {});
  /// For the numbers as they are stored. There must be no gaps.
  tested_array(operands of, const operation& op, std::uint64_t offset = 0);

  const slices& data() const { return of_.layout; }
  values with() const { return of_.with.data; }
  /// Of the outputs, each of which is called a slice here.
  std::uint64_t count() const { return op_.output_count(of_.layout); }
  exact_number truth(std::uint64_t slice) const;
  /// Fills in that of each key. For prefixes it takes one pass, where `truth` takes one for each.
  void find_truths(std::map<std::uint64_t, exact_number>& wanted) const;
  /// These three need several, or an operation that is not `per_slice`. The first is the size of
  /// the error, or infinite.
  double gap(std::uint64_t slice, double value, dtype type) const;
  double nearest(std::uint64_t slice, dtype type) const;
  severity rank(std::uint64_t slice, double value, dtype type) const;

  /// The values and errors of a plan.
  result evaluate(const plan& p);
  /// The same with the bound and, unless it is simulated, the time.
  result measure(const plan& p);
  /// Where there are remainders, gives a strategy that never rounds its results for the numbers as
  /// they are stored, in place of those for the values alone.
  void take_remainders(result& r);
  /// For a result with its errors, whose plan `gives_integers`: makes it what `sum` prints.
  void give_in_full(result& r) const;
  /// Whether a strategy's bound covers its error, which it does not if its input was rounded.
  bool has_bounds() const { return !of_.has_remainders() && op_.per_slice(); }
  /// The errors of values that were computed elsewhere.
  void add_errors(result& r);

  /// As `input_report::binades`.
  std::vector<std::optional<int>> binades() const;

  /// The slice with the greatest absolute error, where `worst` goes by ulps. There must be one.
  slice_error furthest(const result& r) const;

  /// For one of the results of `input`, whose worst slice is known.
  comparison compare(const result& r, const input_report& input) const;

 private:
  overall_error over_all_slices(const result& r, dtype unit) const;

  operands of_;
  operation op_;
  std::shared_ptr<output_totals> totals_;  // unless the operation is `per_slice`
  exact_number whole_truth_;               // with one slice
  std::vector<estimate> estimates_;        // with several
  std::optional<result> unrounded_;        // the latest of `take_remainders`
  std::optional<result> last_;             // orders often agree, and then need not be ranked again
  /// With one slice, by the result's type and bits: races and orders give a few values many times
  /// over, and an exact error takes microseconds.
  std::map<std::pair<dtype, std::uint64_t>, slice_error> errors_;
};

/// The bound for the worst slice. `x` is the data in the order that the strategy saw.
std::optional<double> bound_of(const result& r, const slices& x, values with = {});

}  // namespace sumscope::study
