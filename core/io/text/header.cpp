// Where the data starts, and which line above it names the columns.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <set>

#include "base/number_text.hpp"
#include "io/text/cells.hpp"
#include "io/text/sample.hpp"

namespace sumscope::io::text {
namespace {

bool is_whole(std::string_view text) { return text.find_first_not_of("-0123456789") == npos; }

bool is_year(std::string_view text) {
  return text.size() == 4 && is_whole(text) && text >= "1800" && text <= "2100";
}

/// 0, 1, 2 and so on, as pandas names columns.
bool is_count(std::span<const sample_cell> cells) {
  std::size_t next = 0;
  return std::ranges::all_of(cells,
                             [&](const auto& c) { return c.text == std::to_string(next++); });
}

double value_of(const sample_cell& c) {
  double value = NAN;
  std::from_chars(c.text.begin(), c.text.end(), value);
  return value;
}

std::vector<sample_cell> numbers_of(const sample_row& row) {
  std::vector<sample_cell> numbers = row.cells;
  std::erase_if(numbers, [](const sample_cell& c) { return c.kind != content::number; });
  return numbers;
}

/// Whether they rise or fall by one step or double, as months, rates and sizes that name columns
/// do. Two are too few to tell, unless they are large.
bool is_regular(std::span<const sample_cell> cells) {
  if (cells.size() < 2) return false;
  const double first = value_of(cells[0]);
  const double step = value_of(cells[1]) - first;
  bool even = cells.size() > 2 ? step != 0 : std::abs(step) == 1 && first >= 1000;
  bool doubles = first >= (cells.size() > 2 ? 1 : 16) && std::exp2(std::ilogb(first)) == first;
  for (std::size_t k = 1; k < cells.size(); ++k) {
    const double before = value_of(cells[k - 1]);
    even = even && std::abs(value_of(cells[k]) - before - step) <= 1e-6 * std::abs(step);
    doubles = doubles && value_of(cells[k]) == 2 * before;
  }
  return even || doubles;
}

bool is_indented(const sample_row& row) { return row.text.starts_with("  "); }

std::size_t distinct_names(const sample_row& row) {
  std::set<std::string_view> names{""};
  for (const sample_cell& c : row.cells) names.insert(c.text);
  return names.size();
}

class start_finder {
 public:
  start_finder(const sample& table, const options& chosen, journal& log)
      : table_(table), rows_(table.rows), chosen_(chosen), log_(log) {
    for (std::size_t k = 0; k < table.width; ++k) {
      std::size_t numbers = 0;
      std::size_t words = 0;
      for (const sample_row& row : rows_) {
        if (row.numbers == 0 || !table.fits(row) || row[k].kind == content::missing) continue;
        ++(row[k].kind == content::number ? numbers : words);
      }
      if (numbers != 0 && numbers >= words) numeric_.push_back(k);
    }
  }

  table_start find() {
    if (chosen_.header == false) return {};
    if (numeric_.empty()) {
      if (chosen_.header || (rows_[0].others != 0 && !has_digit(rows_[0].text))) take(0, 1);
      return found_;
    }
    // From the first full row, the data reaches up over rows with missing or faulty cells.
    const auto worth = [&](const sample_row& row) {
      return !table_.fits(row) || values(row) == 0 ? 0
             : row.marked                          ? 1
             : values(row) < numeric_.size()       ? 2
                                                   : 3;
    };
    auto top = static_cast<std::size_t>(std::ranges::max_element(rows_, {}, worth) - rows_.begin());
    for (found_.first = top; found_.first > 0 && is_data(rows_[found_.first - 1]);) {
      if (values(rows_[--found_.first]) != 0) top = found_.first;
    }
    const bool named = found_.first > 0 && (take_names() || take_uneven_names());
    if (!take_levels(top, named) && !named && !take_comment() &&
        (chosen_.header || names_in_numbers(top)))
      take(top, top + 1);
    for (std::size_t i = 0; i < found_.first; ++i) {
      if (i != found_.header && rows_[i].filled != 0) pass_over(i);
    }
    return found_;
  }

 private:
  // What a row has in the columns of numbers.
  std::size_t count_of(content kind, const sample_row& row) const {
    const auto end = std::ranges::lower_bound(numeric_, row.filled);
    return static_cast<std::size_t>(
        std::count_if(numeric_.begin(), end, [&](std::size_t k) { return row[k].kind == kind; }));
  }
  std::size_t values(const sample_row& row) const { return count_of(content::number, row); }
  std::size_t words(const sample_row& row) const { return count_of(content::text, row); }

  /// Any two of: the right length, a number, and no word.
  bool is_data(const sample_row& row) const {
    const int signs = int{table_.fits(row)} + int{values(row) != 0} + int{words(row) == 0};
    const bool counts_columns = !table_.fits(row) && is_indented(row) && is_count(row.cells);
    return signs >= 2 && !counts_columns;
  }

  /// MATLAB prints `A =` above a matrix.
  bool is_names(const sample_row& row) const {
    return table_.fits(row) && !is_data(row) && 2 * words(row) >= numeric_.size() &&
           !trimmed(row.text).ends_with('=');
  }

  void take(std::size_t row, std::size_t first) { found_ = {first, row, rows_[row].cells}; }

  bool take_names() {
    std::size_t best = found_.first - 1;
    if (!is_names(rows_[best])) return false;
    const std::string_view name = rows_[best][numeric_[0]].text;
    if (numeric_.size() == 1 && !chosen_.header && has_digit(name)) {
      if (opens_like_number(name) ||
          (table_.width == 1 && best > 0 && is_names(rows_[best - 1]) && !rows_[best].after_blank))
        fail_unsure(rows_[best]);
      log_.mention("Took as the header (see --no-header)", {rows_[best].line}, rows_[best].text);
    }
    // Further rows hold groups, units or types. A title of a word or two fits a narrow table too.
    const bool stacks = table_.width > (table_.delimiter == blanks ? 2 : 1);
    for (std::size_t i = best; stacks && i > 0 && !rows_[i].after_blank && is_names(rows_[i - 1]);
         --i) {
      if (distinct_names(rows_[i - 1]) >= distinct_names(rows_[best])) best = i - 1;
    }
    // A row with a label of its own is data, though, whatever stands for its numbers.
    const sample_row& nearest = rows_[found_.first - 1];
    take(best,
         nearest.others > words(nearest) && table_.delimiter != blanks ? best + 1 : found_.first);
    return true;
  }

  /// Below groups of columns, pandas writes a row of names, which may be numbers, and then the name
  /// of the index in a row of its own.
  bool take_levels(std::size_t top, bool named) {
    if (top == 0 || top + 1 == rows_.size() || rows_[top][0].kind == content::number) return false;
    const auto same = [](const sample_cell& a, const sample_cell& b) {
      return a.text == b.text && !a.text.empty();
    };
    const bool grouped =
        named && std::ranges::adjacent_find(found_.names, same) != found_.names.end();
    const std::vector<sample_cell> numbers = numbers_of(rows_[top]);
    const sample_row& below = rows_[top + 1];
    const bool index_name =
        below.others == 1 && std::ranges::all_of(std::span(below.cells).subspan(1),
                                                 &std::string_view::empty, &sample_cell::text);
    if (index_name && (grouped || std::ranges::all_of(numbers, is_year, &sample_cell::text))) {
      take(top, top + 2);
      found_.names[0] = below[0];
      return true;
    }
    if (grouped && !chosen_.header && std::ranges::all_of(numbers, is_whole, &sample_cell::text)) {
      log_.fail({rows_[top].line, 1},
                "{} may be more of the header, whose names repeat; pass --skip {} --header if it "
                "is, or --header if it is data",
                excerpt(rows_[top].text), rows_[top].line - 1);
    }
    return false;
  }

  /// Whether the first column goes on rising from this row, as x or a time does.
  bool starts_a_rise(std::size_t top) const {
    std::vector<sample_cell> column;
    for (const sample_row& row : std::span(rows_).subspan(top)) column.push_back(row[0]);
    return std::ranges::adjacent_find(column, std::not_fn(std::less{}), value_of) == column.end() &&
           (column.size() > 3 || is_regular(column));
  }

  /// R and pandas print no name above the row names. Aligned names may have spaces in them.
  bool take_uneven_names() {
    const sample_row& above = rows_[found_.first - 1];
    const sample_row& below = rows_[found_.first];
    const bool spaced = table_.delimiter == blanks;
    const bool aligned = spaced && is_indented(above) && above.text.size() == below.text.size();
    if (above.numbers != 0 && !(aligned && is_count(above.cells))) return false;
    if (trimmed(above.text).ends_with('=') || (above.filled < 2 && !aligned && !above[0].quoted))
      return false;
    std::vector<sample_cell> names = above.cells;
    if (spaced && names.size() >= table_.width) {
      names.clear();
      for (std::string_view rest = trimmed(above.text); !rest.empty(); rest = trimmed(rest)) {
        rest.remove_prefix(
            names.emplace_back(sample_cell{rest.substr(0, rest.find("  ")), content::text})
                .text.size());
      }
    }
    if (names.size() + 1 == table_.width &&
        (aligned || below[0].kind == content::text || below[0].quoted)) {
      names.insert(names.begin(), sample_cell{});
    }
    if (names.size() < table_.width || (spaced && names.size() > table_.width) || table_.width == 1)
      return false;
    found_ = {found_.first, found_.first - 1, names};
    return true;
  }

  bool take_comment() {
    const sample_row names = cut_comment(rows_[found_.first], table_.delimiter, chosen_);
    if (!is_names(names) || names.numbers != 0) return false;
    if (table_.width == 1 && names[0].text.find(' ') != npos) return false;
    found_.names = names.cells;
    return true;
  }

  /// Whether a first row with numbers in it is the header all the same: they are years or a count
  /// from 0, and the cells below are unlike them. Fails where it may be either.
  bool names_in_numbers(std::size_t top) {
    const sample_row& row = rows_[top];
    const std::vector<sample_cell> numbers = numbers_of(row);
    std::size_t below = 0;
    std::size_t whole_below = 0;
    std::size_t years_below = 0;
    bool regular_below = true;
    for (const sample_row& other : std::span(rows_).subspan(top + 1)) {
      if (!table_.fits(other) || other.text == row.text) continue;
      regular_below = regular_below && is_regular(numbers_of(other));
      for (std::size_t k = 0; k < row.filled; ++k) {
        if (row[k].kind != content::number || other[k].kind != content::number) continue;
        ++below;
        whole_below += is_whole(other[k].text) ? 1 : 0;
        years_below += is_year(other[k].text) ? 1 : 0;
      }
    }
    if (below == 0) return false;
    const auto size = [](const sample_cell& c) { return parse_count(c.text); };
    const auto never = [&](auto order) {
      return std::ranges::adjacent_find(numbers, order, size) == numbers.end();
    };
    const bool series = std::ranges::all_of(numbers, is_whole, &sample_cell::text) &&
                        (never(std::greater_equal{}) || never(std::less_equal{}));
    const bool years = series && std::ranges::all_of(numbers, is_year, &sample_cell::text) &&
                       2 * years_below < below;
    const bool count = is_count(numbers) && row.others == 0;
    const bool several = numbers.size() > 1;
    const bool fractions = whole_below == 0;
    const std::size_t first = row.text.starts_with('|') ? 1 : 0;
    const sample_cell label = rows_[top + 1][first];
    const bool corner = row[first].text.empty() && !label.text.empty();

    // Rents and prices look like years too, but seldom lie so close.
    const bool close = years && std::abs(value_of(numbers.back()) - value_of(numbers[0])) <=
                                    25.0 * static_cast<double>(numbers.size() - 1);
    if (count && !corner) {
      // A function that is 1 at 0, a matrix of 0, 1, 2, ..., or a 0 that would change no sum.
      const bool counts_on =
          !fractions && value_of(label) == static_cast<double>(numbers.size()) && regular_below;
      if (several ? counts_on || (table_.delimiter == blanks && starts_a_rise(top))
                  : chosen_.only_sums)
        return false;
      if (several && starts_a_rise(top)) fail_unsure(row);
    }
    if (years ? years_below == 0 && (corner || (several && close && (fractions || row.others != 0)))
              : count && (corner || (several && fractions))) {
      log_.mention("Took as the header (see --no-header)", {row.line}, row.text);
      return true;
    }
    if (words(row) != 0 || (corner && (label.kind == content::text || label.text == "0")) ||
        (years && (several || fractions || row.others != 0)) || (series && several && fractions) ||
        (row[first].kind == content::text && is_regular(numbers) && !regular_below) ||
        (count && (several ? table_.delimiter != blanks : fractions))) {
      fail_unsure(row);
    }
    return false;
  }

  [[noreturn]] void fail_unsure(const sample_row& row) const {
    log_.fail({row.line, 1},
              "{} may be a header, a title or data; pass --header, --skip {} or --no-header",
              excerpt(row.text), row.line);
  }

  /// A line with a number in it is a title only if it has words too, and a header follows.
  void pass_over(std::size_t i) const {
    const sample_row& row = rows_[i];
    const bool bare = row.text.find_first_not_of("0123456789+-.eE \t,;|\"") == npos;
    const bool figures =
        row.numbers != 0 || opens_like_number(row[0].text) || is_ellipsis(trimmed(row.text));
    const bool too_few_names = i + 1 == found_.first && row.others > 1 &&
                               table_.delimiter != blanks && !rows_[i + 1].after_blank;
    if (found_.header ? figures && (bare || (is_data(row) && !row.marked && row.filled > 2))
                      : figures || too_few_names) {
      const std::uint64_t start = rows_[found_.header.value_or(found_.first)].line;
      log_.fail({row.line, 1},
                "{} does not fit the table that starts at line {}; pass --skip {} to read that "
                "table, or check --delimiter",
                excerpt(trimmed(row.text)), start, start - 1);
    }
    log_.mention("Skipped above the data", {row.line}, trimmed(row.text));
  }

  const sample& table_;
  const std::vector<sample_row>& rows_;
  const options& chosen_;
  journal& log_;
  std::vector<std::size_t> numeric_;
  table_start found_;
};

}  // namespace

table_start find_start(const sample& table, const options& chosen, journal& log) {
  return start_finder(table, chosen, log).find();
}

}  // namespace sumscope::io::text
