// Rows that add up other rows. One is left out when both its label and the arithmetic say so.
// Where only one of them does, and the row stands where totals do, reading stops.
#pragma once

#include <array>
#include <span>

#include "io/text/column.hpp"

namespace sumscope::io::text {

enum class label : std::uint8_t {
  ordinary,
  statistic,  ///< Max or Median, which cannot be checked
  mean,
  total,     ///< which may also be a company
  subtotal,  ///< Grand Total or East Total, which is hardly anything else
};

/// By its first or last word.
label label_of(std::string_view text);

struct labelled_row {
  label kind = label::ordinary;
  std::uint64_t line = 0;
  std::string text;
  bool may_be_data = true;
  bool is_last = false;
  std::vector<double> values = {};
};

class totals {
 public:
  totals(std::span<const column> columns, const destination& to);

  /// Whether the row is left out. If not, it is to be added as data.
  bool takes(labelled_row row, std::span<const std::string_view> cells);

  /// Is told of the rows that were added: one by one, while it `watches`.
  void after_rows(std::uint64_t count, std::uint64_t last_line, bool nameless = false) {
    if (nameless || (rows_ != 0 && last_line_ + count != last_line)) {
      odd_line_ = odd_line_ == 0 ? last_line - count + 1 : UINT64_MAX;
    }
    rows_ += count;
    last_line_ = last_line;
    if (rows_ <= watched_until_) watch();
  }
  bool watches() const { return rows_ < watched_until_; }
  std::uint64_t rows() const { return rows_; }

  /// Fails if some row may be a total or data.
  void finish();

 private:
  /// The columns' tallies at some place between two rows.
  using mark = std::vector<tally>;

  struct test {
    bool mean = false;
    std::uint64_t min_terms = 2;
    bool added = false;       ///< the row is in the tallies, though no term of itself
    bool unlabelled = false;  ///< so it must agree beyond chance
    bool roughly = false;     ///< within a quarter, as a total that is out of date does
  };

  mark here() const;
  std::vector<double> last_values() const;
  bool agrees(std::span<const double> values, const mark& from, test how) const;
  bool leave_out(const labelled_row& row);
  void watch();
  [[noreturn]] void fail_label(const labelled_row& row) const;
  [[noreturn]] void fail_sum(const std::vector<std::uint64_t>& lines, std::string_view what) const;

  std::vector<const column*> columns_;
  const destination& to_;
  std::uint64_t rows_ = 0;
  std::uint64_t last_line_ = 0;
  /// Where the open group of each level of subtotals starts. The last stays at the table's top.
  std::array<mark, 4> levels_;
  bool any_left_out_ = false;
  labelled_row above_;                       ///< a first row, which waits for those below it
  labelled_row first_summed_, last_summed_;  ///< those that were added as data

  // For totals without a label.
  bool has_text_;  ///< if not, more than half of a row must agree
  std::uint64_t watched_until_ = 0;
  std::vector<std::array<std::uint64_t, 2>> signs_;  ///< how many values were above and below 0
  labelled_row first_;
  mark group_;
  std::vector<std::uint64_t> group_ends_;  ///< the lines of the first hundred
  std::uint64_t later_group_end_ = 0;      ///< in rows
  std::uint64_t odd_line_ = 0;  ///< of the only row that is set apart, or has no first cell
};

}  // namespace sumscope::io::text
