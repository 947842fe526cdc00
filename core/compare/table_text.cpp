#include "compare/table_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compare/measure.hpp"
#include "io/binary/element_stream.hpp"
#include "io/text/cells.hpp"
#include "io/text/layout.hpp"

namespace sumscope::compare {
namespace {

namespace text = io::text;

text::source window_on(const table_text& table, const text::journal& log, progress& monitor) {
  return {io::read_region(table.bytes), table.bytes.size(), table.reading.encoding, log, monitor};
}

text::layout layout_of(const table_text& table, progress& monitor) {
  text::journal log(table.reading.path);
  text::source in = window_on(table, log, monitor);
  return text::detect_layout(in, text::options_of(table.reading), log);
}

struct compared_cell {
  std::string_view text;
  bool is_number = false;
};

/// Steps through a table's lines. One that is no row is a single cell of no column, which only
/// --select leaves out.
class row_cursor {
 public:
  row_cursor(const table_text& table, const selection& wanted, progress& monitor)
      : plan(layout_of(table, monitor)),
        log_(table.reading.path),
        in_(window_on(table, log_, monitor)),
        takes_other_lines_(wanted.select.empty()) {
    for (const text::column_plan& c : plan.columns) taken_.push_back(is_wanted(wanted, c.name));
    while (in_.line <= table.reading.skip && in_.skip_line()) {
    }
  }

  /// Moves to the next line that is not empty and has something to compare. False at the end.
  bool advance() {
    for (cells.clear(); cells.empty();) {
      const std::size_t used = std::min(line.size() + (started_ ? 1 : 0), in_.text().size());
      in_.line += static_cast<std::uint64_t>(std::ranges::count(in_.text().substr(0, used), '\n'));
      in_.consume(used);
      started_ = true;
      while (!cut() && in_.read_more()) {
      }
      if (in_.text().empty()) return false;
    }
    return true;
  }

  std::uint64_t line_number() const { return in_.line; }

  const text::layout plan;
  std::string_view line;
  std::vector<compared_cell> cells;

 private:
  /// False if the row may go on beyond the window.
  bool cut() {
    const std::string_view all = in_.text();
    cells.clear();
    std::size_t count = 0;
    bool closed = true;
    text::cell cell{{}, all.begin(), false};
    for (; !cell.last; ++count) {
      const char* const start = cell.next;
      cell = text::cut_cell(start, all.end(), plan.delimiter);
      closed = closed && !cell.unclosed;
      if (count >= taken_.size() || !taken_[count]) continue;
      // Spaces around a word are part of it, but for those that only part it from the next cell.
      const bool is_word = plan.columns[count].holds == text::role::text;
      const bool spaced = plan.delimiter == text::blanks;
      const std::string_view raw = text::between(start, cell.last ? cell.next : cell.next - 1);
      cells.push_back({is_word && !spaced ? raw : cell.text, !is_word});
      if (is_word && spaced && count == 0)
        cells.push_back({raw.substr(0, raw.find_first_not_of(" \t"))});
      // Such as a comment after the last number.
      if (cell.last && takes_other_lines_ && raw.find('#') != npos)
        cells.push_back({raw.substr(raw.find('#'))});
    }
    line = text::between(all.begin(), cell.next);
    if (line.empty() || count < plan.min_cells || count > taken_.size()) {
      cells.clear();
      if (takes_other_lines_ && !line.empty()) cells.push_back({line});
    }
    return closed && line.size() != all.size();
  }

  text::journal log_;
  text::source in_;
  std::vector<bool> taken_;
  bool takes_other_lines_;
  bool started_ = false;
};

}  // namespace

std::size_t table_text::width(progress& monitor) const {
  const text::layout plan = layout_of(*this, monitor);
  return plan.form == text::arrangement::table ? plan.columns.size() : 0;
}

std::vector<std::string> table_text::word_columns(progress& monitor) const {
  std::vector<std::string> names;
  for (const text::column_plan& c : layout_of(*this, monitor).columns) {
    if (c.holds == text::role::text) names.push_back(c.name);
  }
  return names;
}

std::optional<std::string> table_text::index_column(progress& monitor) const {
  for (const text::column_plan& c : layout_of(*this, monitor).columns) {
    if (c.holds == text::role::row_names) return c.name;
  }
  return std::nullopt;
}

std::optional<value_diff> first_differing_row(const table_text& a, const table_text& b,
                                              const selection& wanted, progress& monitor) {
  row_cursor x(a, wanted, monitor);
  row_cursor y(b, wanted, monitor);
  if (x.plan.form != text::arrangement::table || y.plan.form != text::arrangement::table) {
    if (!is_wanted(wanted, x.plan.columns[0].name)) return std::nullopt;
    return first_differing_line(a.bytes, b.bytes, monitor);
  }
  const auto same = [](const compared_cell& p, const compared_cell& q) {
    return p.text == q.text || (p.is_number && q.is_number && spell_one_number(p.text, q.text));
  };
  for (;;) {
    const bool more_a = x.advance();
    const bool more_b = y.advance();
    if (!more_a && !more_b) return std::nullopt;
    if (more_a && more_b && std::ranges::equal(x.cells, y.cells, same)) continue;
    return value_diff{fmt::format("line {}", (more_a ? x : y).line_number()),
                      more_a ? std::optional(shortened(x.line)) : std::nullopt,
                      more_b ? std::optional(shortened(y.line)) : std::nullopt};
  }
}

}  // namespace sumscope::compare
