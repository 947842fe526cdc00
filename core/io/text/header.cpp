// Where the data starts, and which line above it names the columns.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/text.hpp"
#include "io/text/cells.hpp"
#include "io/text/sample.hpp"

namespace sumscope::io::text {
namespace {

std::optional<long> integer_of(std::string_view text) {
  long value = 0;
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

bool is_year(std::string_view text) {
  const long value = integer_of(text).value_or(0);
  return value >= 1800 && value <= 2100;
}

/// Tells a mistyped number (1.2.3, l.5, 12abc, "about 1.5") from a name (x1, PM2.5, "2024 sales").
bool is_mistyped(std::string_view text) {
  if (!has_digit(text)) return false;
  const auto letters = std::ranges::count_if(text, is_letter);
  if (!is_letter(text[0])) return letters < 4 || text.find_first_of(" _") == npos;
  const std::string_view last_word = text.substr(text.find_last_of(" =") + 1);
  if (last_word.size() != text.size() && last_word.find('.') != npos &&
      spell(last_word, {}).kind == content::number) {
    return true;
  }
  return letters == 1 && (std::string_view("OoIl").find(text[0]) != npos || text.find('.') != npos);
}

bool is_unit_name(std::string_view text) {
  constexpr std::string_view units[] = {
      "s",  "ms",  "us",  "ns",   "sec",     "min",     "h",     "m",   "mm",  "cm",
      "km", "m/s", "g",   "kg",   "mg",      "K",       "V",     "mV",  "A",   "mA",
      "W",  "kW",  "Hz",  "Pa",   "kPa",     "hPa",     "ppm",   "USD", "EUR", "MB",
      "GB", "pcs", "deg", "degC", "\u00b0C", "\u00b5s", "\u20ac"};
  return text.starts_with('(') || text.starts_with('[') ||
         std::ranges::find(units, text) != std::end(units);
}

class start_finder {
 public:
  start_finder(const sample& table, const options& chosen, journal& log)
      : table_(table), rows_(table.rows), chosen_(chosen), log_(log) {
    const std::size_t usual = table.first_usual_row();
    for (std::size_t k = 0; k < table.width; ++k) {
      const column_plan plan = profile_column(table, usual, k);
      if (plan.holds == role::numbers) numeric_.push_back({k, !plan.unit.empty()});
    }
  }

  table_start find() {
    if (chosen_.header == false) return {};
    const std::size_t anchor = first_data_row();
    if (anchor == rows_.size()) return without_numbers();
    found_.first = anchor;
    while (found_.first > 0 && continues_data(found_.first - 1)) --found_.first;

    if (!take_header_above()) {
      if (first_row_names(anchor)) {
        take_header(anchor, anchor + 1);
      } else if (!take_comment_header() && chosen_.header == true) {
        take_header(found_.first, found_.first + 1);
      }
    }
    check_skipped_rows();
    return found_;
  }

 private:
  struct numeric_column {
    std::size_t index;
    bool has_unit;
  };

  /// What a row has in the columns of numbers.
  struct census {
    std::size_t values = 0;
    std::size_t names = 0;
    std::size_t mistyped = 0;
  };

  census census_of(const sample_row& row) const {
    census seen;
    for (const numeric_column& column : numeric_) {
      if (column.index >= row.filled) break;
      const sample_cell c = row[column.index];
      if (c.kind == content::number && (!c.has_unit || column.has_unit)) {
        ++seen.values;
      } else if (c.kind != content::marker) {
        ++(is_mistyped(c.text) ? seen.mistyped : seen.names);
      }
    }
    return seen;
  }

  bool is_names(const sample_row& row) const {
    const census seen = census_of(row);
    return table_.fits(row) && seen.values == 0 && seen.names != 0 &&
           2 * (seen.names + seen.mistyped) > numeric_.size() - (numeric_.size() > 2 ? 1 : 0);
  }

  /// Passes over titles and `key,value` lines that happen to fit the table, if a header follows.
  std::size_t first_data_row() const {
    constexpr std::size_t longest_preamble = 50;
    std::size_t first = rows_.size();
    bool pairs = false;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const sample_row& row = rows_[i];
      const census seen = census_of(row);
      if (first < i && i + 1 < rows_.size() && is_names(row) && seen.names == numeric_.size() &&
          (!pairs || row.after_blank || rows_[i - 1].filled == 0 || table_.filled > 2)) {
        first = rows_.size();
        pairs = false;
      }
      if (!table_.fits(row) || seen.values == 0) continue;
      first = std::min(first, i);
      const bool pair = row.filled == 2 && row[0].kind == content::word;
      if ((seen.names == 0 && !pair) || i > first + longest_preamble) break;
      pairs = pairs || seen.names == 0;
    }
    return first;
  }

  /// Whether the row just above the data is data too, with cells that are missing or wrong.
  bool continues_data(std::size_t i) const {
    const sample_row& row = rows_[i];
    if (is_rule(row.text)) return false;
    const census seen = census_of(row);
    if (is_line_of_numbers(row.text) && (table_.width > 1 || seen.names == 0)) return true;
    if (seen.values != 0) return seen.names == 0;
    if (!table_.fits(row)) return false;
    if (seen.names == 0) return true;
    // "abc12" is a name, except right below another.
    const auto has_digits = [&](const numeric_column& c) { return has_digit(row[c.index].text); };
    return i > 0 && !row.after_blank && std::ranges::all_of(numeric_, has_digits) &&
           is_names(rows_[i - 1]) && !has_digit(rows_[i - 1].text) && numeric_.size() == 1 &&
           rows_[i - 1][numeric_[0].index].text.find(' ') == npos;
  }

  void take_header(std::size_t row, std::size_t first) { found_ = {first, row, rows_[row].cells}; }

  /// How well a row would serve as names, for choosing between it and a row of groups or units.
  long worth_as_names(const sample_row& row) const {
    std::set<std::string_view> distinct;
    long units = 0;
    for (const sample_cell& c : row.cells) {
      if (c.kind != content::marker) distinct.insert(c.text);
      if (is_unit_name(c.text)) ++units;
    }
    return 2 * std::ssize(distinct) - units;
  }

  bool take_header_above() {
    std::size_t row = found_.first;
    while (row > 0 && is_rule(rows_[row - 1].text)) --row;
    if (row-- == 0) return false;
    const auto better_above = [&] {
      return row > 0 && !rows_[row].after_blank && is_names(rows_[row - 1]) &&
             worth_as_names(rows_[row - 1]) > worth_as_names(rows_[row]);
    };
    if (table_.fits(rows_[row]) && census_of(rows_[row]).values == 0 && better_above()) {
      log_.mention("Skipped a second header row", {rows_[row].line}, rows_[row].text);
      --row;
    }
    const sample_row& above = rows_[row];
    if (is_names(above)) {
      take_header(row, found_.first);
      if (table_.width == 1 && has_digit(above.text) && !chosen_.header) {
        log_.mention("Took as the header (see --no-header)", {above.line}, above.text);
      }
      return true;
    }
    if (above.filled < 2 || above.numbers != 0) return false;
    return take_uneven_header(row);
  }

  /// For a line of names that are more or fewer than the columns.
  bool take_uneven_header(std::size_t row) {
    const sample_row& above = rows_[row];
    if (table_.delimiter == blanks) {
      const std::vector<sample_cell> names = names_between_gaps(above.text);
      if (names.size() == table_.width) {
        found_.header = row;
        found_.names = names;
        return true;
      }
    }
    if (above.cells.size() + 1 == table_.width && has_row_names()) {
      take_header(row, found_.first);
      found_.names.insert(found_.names.begin(), sample_cell{});
      log_.mention("Took the first column as row names, as the header has no name for it",
                   {above.line}, above.text);
      return true;
    }
    if (table_.delimiter == blanks) return false;
    if (above.cells.size() < table_.filled) {
      log_.fail(
          {above.line, above.cells.size() + 1},
          fmt::format("{} has {} but the rows below have {}; if it is a title pass --skip {}, "
                      "and otherwise check --delimiter",
                      excerpt(above.text), counted(above.cells.size(), "name"), table_.width,
                      above.line));
    }
    take_header(row, found_.first);
    return true;
  }

  /// In aligned text, names with spaces in them are set apart by wider gaps.
  static std::vector<sample_cell> names_between_gaps(std::string_view line) {
    std::vector<sample_cell> names;
    for (line = trimmed(line); !line.empty(); line = trimmed(line)) {
      const std::string_view name = line.substr(0, std::min(line.find("  "), line.find('\t')));
      names.push_back({trimmed(name), content::word});
      line.remove_prefix(name.size());
    }
    return names;
  }

  /// R and pandas print labels or a count from 0 or 1 before each row.
  bool has_row_names() const {
    if (numeric_[0].index != 0) return true;
    const long start = integer_of(rows_[found_.first][0].text).value_or(-1);
    if ((start != 0 && start != 1) || found_.first + 1 == rows_.size()) return false;
    for (std::size_t i = found_.first; i < rows_.size(); ++i) {
      if (table_.fits(rows_[i]) &&
          integer_of(rows_[i][0].text) != start + static_cast<long>(i - found_.first)) {
        return false;
      }
    }
    return true;
  }

  bool take_comment_header() {
    const sample_row names = cut_comment(rows_[found_.first].comment, table_);
    if (!is_names(names) || names.numbers != 0) return false;
    if (table_.width == 1 && names[0].text.find(' ') != npos) return false;
    found_.names = names.cells;
    return true;
  }

  /// Whether the numbers of a row rise or fall by steps of at most `step`.
  static bool is_series(const std::vector<std::string_view>& cells, long step) {
    long direction = 0;
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const long value = integer_of(cells[k]).value_or(-1);
      if (value < 0) return false;
      if (k == 0) continue;
      const long change = value - *integer_of(cells[k - 1]);
      if (change == 0 || std::abs(change) > step || change * direction < 0) return false;
      direction = change;
    }
    return true;
  }

  /// Whether a first row with numbers in it is a header all the same. Fails if it may be either.
  bool first_row_names(std::size_t first) {
    const sample_row& row = rows_[first];
    std::vector<const sample_row*> others;
    for (std::size_t i = first + 1; i < rows_.size(); ++i) {
      if (rows_[i].text != row.text) others.push_back(&rows_[i]);
    }
    if (others.empty()) return false;
    std::vector<std::string_view> numbers;
    bool years_below = false;
    bool fractions_below = true;
    for (const numeric_column& column : numeric_) {
      if (row[column.index].kind != content::number) continue;
      numbers.push_back(row[column.index].text);
      bool fractions = false;
      for (const sample_row* other : others) {
        const sample_cell below = (*other)[column.index];
        if (below.kind != content::number) continue;
        years_below = years_below || is_year(below.text);
        fractions = fractions || !integer_of(below.text);
      }
      fractions_below = fractions_below && fractions;
    }
    const bool labelled = numbers.size() < row.filled;
    const bool named = census_of(row).names != 0;
    const bool years =
        std::ranges::all_of(numbers, is_year) && is_series(numbers, 10) && !years_below;
    const bool counting = numbers.size() >= 2 && is_series(numbers, 1);
    const bool from_zero = counting && numbers[0] == "0" && fractions_below;

    const bool sure = (years && numbers.size() >= (labelled ? 2 : 3)) || (counting && named) ||
                      (from_zero && row[0].text.empty());
    const bool title = years && table_.width == 1 && rows_[first + 1][0].kind == content::word;
    const bool maybe = named || title || (years && table_.width > 1 && fractions_below) ||
                       (years && numbers.size() == 2) || (from_zero && numbers.size() >= 3);
    if (chosen_.header == true) return sure || maybe;
    if (sure) {
      log_.mention("Took as the header (see --no-header)", {row.line}, row.text);
    } else if (maybe) {
      log_.fail({row.line, 1},
                fmt::format("{} may be a header, a title or data; pass --header, --skip {} or "
                            "--no-header",
                            excerpt(row.text), row.line));
    } else {
      check_later_header(first);
    }
    return sure;
  }

  /// In "rate,5 / name,value / a,1" the first line may be a setting, or the second a missing value.
  void check_later_header(std::size_t first) const {
    if (table_.filled != 2 || numeric_[0].index == 0) return;
    for (std::size_t i = first + 1; i + 1 < rows_.size() && i <= first + 10; ++i) {
      if (!is_names(rows_[i])) continue;
      log_.fail({rows_[i].line, 2},
                fmt::format("{} may be a header or a missing value; pass --skip {} or --no-header",
                            excerpt(rows_[i].text), rows_[i].line - 1));
    }
  }

  /// Lines of bare numbers are data of some kind, and are not passed over unasked.
  void check_skipped_rows() const {
    const std::size_t above = found_.header.value_or(found_.first);
    std::size_t allowed = found_.header ? 1 : 0;
    for (std::size_t i = 0; i < above; ++i) {
      if (!is_line_of_numbers(rows_[i].text) || allowed-- != 0) continue;
      log_.fail({rows_[i].line, 1},
                fmt::format("the numbers in {} do not fit the table that starts at line {}; pass "
                            "--skip {} to read that table, or check --delimiter",
                            excerpt(rows_[i].text), rows_[above].line, rows_[above].line - 1));
    }
  }

  table_start without_numbers() {
    const auto is_word = [](const sample_cell& c) { return c.kind == content::word; };
    if (chosen_.header == true || std::ranges::any_of(rows_[0].cells, is_word)) take_header(0, 1);
    return found_;
  }

  const sample& table_;
  const std::vector<sample_row>& rows_;
  const options& chosen_;
  journal& log_;
  std::vector<numeric_column> numeric_;
  table_start found_;
};

}  // namespace

table_start find_start(const sample& table, const options& chosen, journal& log) {
  return start_finder(table, chosen, log).find();
}

}  // namespace sumscope::io::text
