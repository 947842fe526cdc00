// Rows and columns, and the lines among them that are not data.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/text/bare_rows.hpp"
#include "io/text/column.hpp"
#include "io/text/label.hpp"
#include "io/text/readers.hpp"

namespace sumscope::io::text {
namespace {

bool is_near(double value, double target, double tolerance) {
  return std::abs(value - target) <= tolerance * std::abs(target);
}

class table_reader {
 public:
  table_reader(source& in, const layout& plan, std::span<column* const> columns,
               const options& chosen, journal& log)
      : in_(in),
        plan_(plan),
        chosen_(chosen),
        log_(log),
        line_(plan.line),
        slots_(columns.size()),
        bare_rows_(plan, columns) {
    for (std::size_t k = 0; k < columns.size(); ++k) slots_[k].out = columns[k];
  }

  void read() {
    for (;;) {
      const char* const begin = in_.text().data();
      const char* const end = begin + in_.text().size();
      const char* at = begin;
      while (at < end) {
        at = read_bare_rows(at, end);
        if (at == end) break;
        const char* const stop = read_line(at, end);
        if (stop == nullptr) break;
        at = stop == end ? end : stop + 1;
      }
      in_.consume(between(begin, at).size());
      if (in_.ended()) break;
      if (!in_.read_more()) {
        log_.fail(
            {line_, 1},
            fmt::format("the row is {}; look for a quote that is not closed, or check --delimiter",
                        limits::text_row.excess()));
      }
    }
    count_lacking_cells();
    refuse_prose();
    note_doubtful_last_row();
  }

 private:
  struct slot {
    column* out = nullptr;
    std::string_view text;
    std::uint64_t bits = 0;
    bool plain = false;              ///< whether `bits` is its value
    std::uint64_t rows_cut_off = 0;  ///< those that ended just before this column
  };

  /// What cutting a row found, besides the slots.
  struct row {
    std::string_view text;
    std::size_t cells = 0;
    std::size_t plain_cells = 0;
    std::size_t extra = 0;  ///< the last column beyond the table that holds something, or 0
    std::uint64_t inner_lines = 0;
  };

  /// Passes the rows from `at` on that need none of `read_line`'s care, and returns their end.
  const char* read_bare_rows(const char* at, const char* end) {
    if (footer_line_ != 0 || line_ < next_bare_try_) return at;
    const std::uint64_t lines = bare_rows_.add(at, end);
    // In a table with no such rows, every try would be wasted.
    if (lines == 0) next_bare_try_ = line_ + 32;
    rows_ += lines;
    line_ += lines;
    if (lines != 0) last_row_line_ = line_ - 1;
    return at;
  }

  /// Returns the end of the line, or null if more text is needed to reach it.
  const char* read_line(const char* at, const char* end) {
    if (!starts_number(*at)) {
      const char* const first = skip_padding(at, plan_.delimiter);
      if (*first == '\n' || starts_comment(between(first, end))) return pass_line(first, end);
    }
    row found;
    const char* const stop = cut_row(at, end, found);
    if (stop == nullptr) return nullptr;
    found.text = between(at, stop);
    const bool ordinary = slots_[0].plain && found.cells == slots_.size() && !repeats_header(found);
    if (ordinary || is_data(found)) {
      add_row(found);
      if (stop == end) note_cut_number(found);
    }
    line_ += 1 + found.inner_lines;
    return stop;
  }

  const char* pass_line(const char* first, const char* end) {
    const std::string_view words = rest_of_line(first, end);
    if (first + words.size() == end && !in_.ended()) return nullptr;
    if (words.empty()) {
      blank_line_ = line_;
    } else if (*first != '`') {
      log_.mention("Skipped as a comment", {line_}, words);
    }
    ++line_;
    return first + words.size();
  }

  const char* cut_row(const char* at, const char* end, row& found) {
    const char delimiter = plan_.delimiter;
    slot* const slots = slots_.data();
    const std::size_t width = slots_.size();
    for (std::size_t k = 0;;) {
      const char* stop = nullptr;
      if (k < width && slots[k].out != nullptr) {
        const char* const first = skip_padding(at, delimiter);
        const char* const digits = first + (*first == '+' && is_digit(first[1]) ? 1 : 0);
        stop = slots[k].out->read_plain(digits, end, slots[k].bits);
        const char* const after = skip_padding(stop, delimiter);
        const bool separated =
            *after == '\n' ||
            (delimiter == blanks ? after != stop && *after != '#' : *after == delimiter);
        if (stop != digits && separated) {
          slots[k].text = between(digits, stop);
          slots[k].plain = true;
          ++found.plain_cells;
          found.cells = ++k;
          if (*after == '\n') return after == end && !in_.ended() ? nullptr : after;
          at = delimiter == blanks ? after : after + 1;
          continue;
        }
      }
      const cell next = cut_cell(at, end, delimiter);
      if ((next.next == end || next.unclosed) && !in_.ended()) return nullptr;
      keep_cell(next, k, found);
      found.cells = ++k;
      at = next.next;
      if (next.last) return at;
    }
  }

  void keep_cell(const cell& next, std::size_t k, row& found) {
    if (next.unclosed) {
      log_.fail({line_ + found.inner_lines, k + 1},
                fmt::format("the quote that opens {} is never closed", excerpt(next.text)));
    }
    if (next.quoted) {
      found.inner_lines += static_cast<std::uint64_t>(std::ranges::count(next.text, '\n'));
    }
    if (k >= slots_.size()) {
      if (!next.text.empty() && spell(next.text, {}).kind != content::marker) found.extra = k + 1;
      return;
    }
    slot& to = slots_[k];
    to.text = next.text;
    const char* const first = next.text.data();
    const char* const last = first + next.text.size();
    to.plain = next.quoted && to.out != nullptr && !next.text.empty() &&
               to.out->read_plain(first, last, to.bits) == last;
    if (to.plain) ++found.plain_cells;
  }

  void add_row(const row& found) {
    if (footer_line_ != 0) {
      if (found.plain_cells == 0 && !has_digit(found.text)) return;
      log_.fail(
          {footer_line_, 1},
          fmt::format("{} is not a row of the table, and more rows follow; remove it, start it "
                      "with #, or pass --skip {} to read what follows",
                      excerpt(footer_), footer_line_));
    }
    std::size_t k = 0;
    if (found.cells < slots_.size()) ++slots_[found.cells].rows_cut_off;
    for (const slot& s : cells_of(found)) {
      ++k;
      if (s.out == nullptr) continue;
      if (s.plain) {
        s.out->add_plain(s.text, s.bits);
      } else {
        s.out->add(s.text, {line_, k});
      }
    }
    ++rows_;
    last_row_line_ = line_;
  }

  /// Once for all, since a short row must not cost as much as the table is wide.
  void count_lacking_cells() {
    std::uint64_t lacking = 0;
    for (const slot& s : slots_) {
      lacking += s.rows_cut_off;
      if (s.out != nullptr) s.out->add_missing(lacking);
    }
  }

  std::span<const slot> cells_of(const row& found) const {
    return std::span(slots_).first(std::min(found.cells, slots_.size()));
  }

  bool repeats_header(const row& found) const {
    const std::vector<std::string>& names = plan_.header;
    if (names.empty() || found.cells < names.size()) return false;
    // The first byte spares nearly every row a call to compare.
    const std::string_view first = slots_[0].text;
    if (first.size() != names[0].size() || (!first.empty() && first[0] != names[0][0]))
      return false;
    return names.size() <= slots_.size() &&
           std::equal(names.begin(), names.end(), slots_.begin(),
                      [](const std::string& name, const slot& s) { return name == s.text; });
  }

  /// Sorts out a row that does not plainly start with a number. Fails if it fits nowhere.
  bool is_data(const row& found) {
    if (repeats_header(found)) {
      log_.mention("Skipped a repeat of the header", {line_}, found.text);
      footer_line_ = 0;
      return false;
    }
    const bool fits = found.extra == 0 && found.cells >= plan_.least_cells;
    if (is_summary(found, fits)) {
      log_.mention("Left out as a total or summary", {line_}, found.text);
      summary_line_ = line_;
      return false;
    }
    if (found.plain_cells == 0 && !is_data_without_numbers(found, fits)) return false;
    if (fits) return true;
    if (found.extra == 0 && chosen_.delimiter != 0) {
      log_.mention("Counted the cells that a short row lacks as missing", {line_}, found.text);
      return true;
    }
    fail_ragged(found);
  }

  bool is_data_without_numbers(const row& found, bool fits) {
    std::size_t words = 0;
    std::size_t names = 0;
    std::size_t filled = 0;
    for (std::size_t k = 0; k < cells_of(found).size(); ++k) {
      const std::string_view text = slots_[k].text;
      if (text.empty()) continue;
      ++filled;
      if (plan_.columns[k].holds != role::numbers) continue;
      const spelling said = spell(text, {});
      if (said.kind == content::number && (said.unit.empty() || !said.accounting)) return true;
      if (plan_.delimiter == blanks) refuse_ellipsis(text, {line_, k + 1}, log_);
      if (said.kind == content::marker) continue;
      // A few searches show a header, and one for every cell would be quadratic.
      if (++words <= 8 && std::ranges::find(plan_.header, text) != plan_.header.end()) ++names;
    }
    const bool apart = rows_ != 0 && blank_line_ + 1 == line_;
    if (fits && words >= 2 && (names != 0 || apart)) {
      log_.fail({line_, 1},
                fmt::format("{} seems to head another table; pass --skip {} to read that "
                            "one, or save each table in its own file",
                            excerpt(found.text), line_ - 1));
    }
    if (slots_.size() > 1 && is_rule(found.text) && (!fits || plan_.delimiter == '|')) return false;
    if (!has_digit(found.text)) {
      if (fits || filled == 0) return fits;
      ++remarks_;
      log_.mention("Skipped a line without numbers", {line_}, found.text);
      return false;
    }
    return !is_footer(found, fits, filled, apart);
  }

  /// A sentence with a number in it can pass for a row. Among more sentences, it is not one.
  void refuse_prose() const {
    const auto words = std::ranges::count_if(
        plan_.columns, [](const auto& c) { return c.holds != role::numbers; });
    if (!plan_.header.empty() || words == 0 || remarks_ <= 2 * rows_) return;
    log_.fail({last_row_line_, 1},
              fmt::format("this looks like prose, not a table: {} below the first row do not fit "
                          "it; --skip and --delimiter say where a table starts and how it is cut",
                          counted(remarks_, "line")));
  }

  /// A remark with digits in it, such as "(3 rows)", may close the table but not interrupt it.
  bool is_footer(const row& found, bool fits, std::size_t filled, bool apart) {
    const std::string_view text = trimmed(found.text);
    if (rows_ == 0 || is_digit(text[0]) || std::ranges::count_if(text, is_letter) < 3) return false;
    // Spaces cut a remark such as "dtype: float64" into what may pass for a row.
    const bool keyed = plan_.delimiter == blanks && slots_[0].text.ends_with(':');
    if (fits && ((filled > 1 && !keyed) || plan_.columns[0].holds != role::numbers)) return false;
    const bool remark = apart || footer_line_ != 0 || text[0] == '(' || text[0] == '[' ||
                        (text.find(": ") != std::string_view::npos &&
                         spell(text.substr(text.find(": ") + 2), {}).kind != content::number);
    if (!remark && (slots_.size() == 1 || text.find(' ') == std::string_view::npos)) return false;
    ++remarks_;
    log_.mention("Skipped below the data", {line_}, text);
    if (footer_line_ == 0) {
      footer_line_ = line_;
      footer_ = text;
    }
    return true;
  }

  bool is_summary(const row& found, bool fits) {
    const auto cells = cells_of(found);
    const auto first = std::ranges::find_if(cells, [](const slot& s) { return !s.text.empty(); });
    if (first == cells.end() || labels_are_data_) return false;
    const label kind = label_of(first->text);
    if (kind == label::ordinary || !has_digit(found.text)) return false;
    if (rows_ == 0) {
      // Nothing is above it to add up, so here "Total" is one category among others.
      labels_are_data_ = kind == label::total;
      return false;
    }
    const role holds = plan_.columns[static_cast<std::size_t>(first - cells.begin())].holds;
    if (kind == label::total || !fits || holds == role::numbers || summary_line_ + 1 == line_ ||
        (kind != label::statistic && agrees_with_rows_above(found, kind))) {
      return true;
    }
    doubtful_line_ = line_;
    doubtful_ = first->text;
    return false;
  }

  /// Whether each number is the sum or mean of its column, to the digits that reports print.
  bool agrees_with_rows_above(const row& found, label kind) const {
    bool any = false;
    for (const slot& s : cells_of(found)) {
      const std::optional<double> value = s.out == nullptr ? std::nullopt : s.out->peek(s.text);
      if (!value) continue;
      const double divisor = kind == label::mean ? static_cast<double>(s.out->count()) : 1;
      if (s.out->count() < 2 || !is_near(*value, s.out->rough_sum() / divisor, 1e-3)) return false;
      any = any || *value != 0;
    }
    return any;
  }

  [[noreturn]] void fail_ragged(const row& found) const {
    const bool last = in_.ended() && found.text.end() == in_.text().end();
    std::string advice =
        found.extra != 0
            ? "quote the cells that hold the separator, or check --delimiter and --decimal"
            : fmt::format("{}pass --delimiter {} to count the rest as missing",
                          last ? "the file seems cut short, but " : "",
                          name_of_mark(plan_.delimiter));
    if (rows_ == 0) {
      advice += fmt::format("; if the table starts further down, pass --skip {}", line_);
    }
    log_.fail({line_, std::min(found.cells, slots_.size()) + 1},
              fmt::format("{} has {} but the table has {}; {}", excerpt(found.text),
                          counted(found.cells, "cell"), slots_.size(), advice));
  }

  /// For a last line without a line end, where every number above has the same length.
  void note_cut_number(const row& found) {
    const std::size_t k = cells_of(found).size() - 1;
    const column_plan& plan = plan_.columns[k];
    const std::string_view text = slots_[k].text;
    const std::size_t mark = text.find(plan.decimal);
    const std::size_t decimals = mark == std::string_view::npos ? 0 : text.size() - mark - 1;
    if (slots_[k].plain && decimals < plan.decimals) {
      log_.mention("The file may be cut short, as it ends without a line end in a shorter number",
                   {line_, k + 1}, text);
    }
  }

  void note_doubtful_last_row() {
    if (rows_ != 0 && doubtful_line_ == last_row_line_) {
      log_.mention("Summed as data, though it may be a summary", {doubtful_line_}, doubtful_);
      return;
    }
    bool any = false;
    for (const slot& s : slots_) {
      if (s.out == nullptr || s.out->count() < 4 || s.out->last() == 0) continue;
      // The other columns may be years or labels, which a row of totals does not add up.
      any = any ||
            (std::isfinite(s.out->last()) && is_near(s.out->rough_sum() / 2, s.out->last(), 1e-6));
    }
    if (any) {
      log_.note(
          fmt::format("Line {} is summed as data, but equals the sum of the rows above it and "
                      "may be their total",
                      last_row_line_));
    }
  }

  source& in_;
  const layout& plan_;
  const options& chosen_;
  journal& log_;
  std::uint64_t line_;
  std::vector<slot> slots_;
  bare_rows bare_rows_;
  std::uint64_t next_bare_try_ = 0;
  std::uint64_t rows_ = 0;
  std::uint64_t remarks_ = 0;  ///< lines skipped among or below the rows
  bool labels_are_data_ = false;

  // The last line of each sort, or 0.
  std::uint64_t last_row_line_ = 0;
  std::uint64_t blank_line_ = 0;
  std::uint64_t summary_line_ = 0;
  std::uint64_t footer_line_ = 0;
  std::uint64_t doubtful_line_ = 0;
  std::string footer_;
  std::string doubtful_;
};

}  // namespace

void read_table(source& in, const layout& plan, std::span<column* const> columns,
                const options& chosen, journal& log) {
  table_reader(in, plan, columns, chosen, log).read();
}

}  // namespace sumscope::io::text
