#include "study/compare/table_text.hpp"

#include "io/binary/element_stream.hpp"
#include "io/text/cells.hpp"
#include "io/text/layout.hpp"
#include "study/compare/contents.hpp"

namespace sumscope::study {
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

/// A line that is no row belongs to no column, so only --select leaves it out.
void append_selected(std::string_view line, const text::layout& plan,
                     const std::vector<bool>& taken, bool takes_other_lines, std::string& out) {
  std::string row;
  std::size_t cells = 0;
  for (text::cell cell{{}, line.begin(), line.empty()}; !cell.last; ++cells) {
    const char* const start = cell.next;
    cell = text::cut_cell(start, line.end(), plan.delimiter);
    if (cells < taken.size() && !taken[cells]) continue;
    if (!row.empty()) row += plan.delimiter;
    row +=
        cell.text.empty() ? "\"\"" : text::between(start, cell.last ? line.end() : cell.next - 1);
  }
  const bool is_row = cells >= plan.least_cells && cells <= taken.size();
  out.append(is_row ? row : takes_other_lines ? line : "");
}

}  // namespace

std::vector<std::string> table_text::word_columns(progress& monitor) const {
  std::vector<std::string> names;
  for (const text::column_plan& c : layout_of(*this, monitor).columns) {
    if (c.holds == text::role::text || c.holds == text::role::row_names) names.push_back(c.name);
  }
  return names;
}

io::region table_text::selected(const selection& wanted, progress& monitor) const {
  const text::layout plan = layout_of(*this, monitor);
  std::vector<bool> taken;
  taken.reserve(plan.columns.size());
  for (const text::column_plan& c : plan.columns) taken.push_back(is_wanted(wanted, c.name));
  const text::journal log(reading.path);
  text::source in = window_on(*this, log, monitor);
  std::string piece;
  const auto next = [&]() -> std::string_view {
    piece.clear();
    while (piece.size() < 1 << 16) {
      const std::size_t end = in.text().find('\n');
      if (end == npos && in.read_more()) continue;
      if (in.text().empty()) break;
      // A vector on one line may be longer than the window, and then comes in parts.
      const std::string_view line = in.text().substr(0, end);
      if (in.line <= reading.skip) {
        // Passed over, as the user asked.
      } else if (plan.form == text::arrangement::table) {
        append_selected(line, plan, taken, wanted.select.empty(), piece);
      } else if (taken.empty() || taken[0]) {
        piece += line;
      }
      in.consume(line.size() + (end == npos ? 0 : 1));
      if (end != npos) piece += '\n', ++in.line;
    }
    return piece;
  };
  return io::spool(io::read_pieces(next), log.path(), monitor);
}

}  // namespace sumscope::study
