#include "io/text/sample.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "io/text/cells.hpp"

namespace sumscope::io::text {
namespace {

bool is_enough(std::size_t rows, std::size_t cells) {
  return rows >= 2000 || (rows >= 8 && cells >= 50'000) || (rows >= 2 && cells >= most_columns);
}

sample_row cut_row(const char* at, const char* end, char delimiter, marks given) {
  sample_row row;
  cell next{{}, at, false};
  while (!next.last) {
    next = cut_cell(next.next, end, delimiter);
    if (row.cells.size() > most_columns) continue;
    const spelling said = spell(next.text, given);
    const bool number = said.kind == content::number;
    row.cells.push_back({next.text, said.kind, number && !said.unit.empty(), next.quoted});
    if (said.kind != content::marker) row.filled = row.cells.size();
    if (number) ++row.numbers;
  }
  row.text = between(at, next.next);
  return row;
}

/// Rows of a table follow each other, while lines of prose that happen to have as many cells are
/// scattered. A tie goes to the later rows, since titles come first.
void find_width(sample& table) {
  std::map<std::size_t, std::size_t> support;
  std::size_t previous = 0;
  for (const sample_row& row : table.rows) {
    const std::size_t width = row.cells.size();
    if (row.numbers != 0) {
      const bool continues = width == previous && !row.after_blank;
      support[width] += (continues ? 3 : 1) + (row.numbers == width ? 1 : 0);
      if (support[width] >= table.support) {
        table.support = support[width];
        table.width = width;
      }
    }
    previous = width;
  }
  for (const sample_row& row : table.rows) {
    if (row.numbers != 0 && row.cells.size() == table.width) {
      table.filled = std::max(table.filled, row.filled);
    }
  }
}

}  // namespace

std::size_t sample::first_usual_row() const {
  const auto usual = [&](const sample_row& r) { return r.numbers != 0 && r.cells.size() == width; };
  return static_cast<std::size_t>(std::ranges::find_if(rows, usual) - rows.begin());
}

sample cut_sample(const sample_text& start, char delimiter) {
  sample table;
  table.delimiter = delimiter;
  table.given = start.given;
  const char* const end = start.text.data() + start.text.size();
  std::uint64_t line = start.line;
  std::size_t cells = 0;
  bool after_blank = false;
  std::string_view comment;
  const char* at = start.text.data();
  for (; at < end && !is_enough(table.rows.size(), cells); ++line, ++at) {
    const std::string_view words = trimmed(rest_of_line(at, end));
    if (*skip_padding(at, delimiter) == '\n') {
      after_blank = true;
    } else if (starts_comment(words)) {
      if (!words.starts_with('`') && std::ranges::any_of(words, is_letter)) comment = words;
    } else {
      sample_row& row = table.rows.emplace_back(cut_row(at, end, delimiter, start.given));
      row.line = line;
      row.after_blank = std::exchange(after_blank, false);
      row.comment = std::exchange(comment, {});
      cells += row.cells.size();
      line += static_cast<std::uint64_t>(std::ranges::count(row.text, '\n'));
      at += row.text.size();
      continue;
    }
    at += rest_of_line(at, end).size();
  }
  table.whole = at >= end;
  find_width(table);
  return table;
}

sample_row cut_comment(std::string_view comment, const sample& table) {
  if (comment.empty()) return {};
  const std::string_view line = comment;
  comment.remove_prefix(std::min(comment.find_first_not_of("#%/"), comment.size()));
  // In "#,name,score" the sign is the first name.
  if (table.delimiter != blanks && comment.starts_with(table.delimiter)) comment = line;
  const char* const first = comment.data();
  const char* end = first + comment.size();
  while (*end != '\n') ++end;
  return cut_row(first, end, table.delimiter, table.given);
}

bool is_line_of_numbers(std::string_view line) {
  constexpr std::string_view separators = " \t,;|\"";
  bool any = false;
  for (std::size_t at = line.find_first_not_of(separators); at != std::string_view::npos;) {
    const std::size_t stop = line.find_first_of(separators, at);
    const spelling said = spell(line.substr(at, stop - at), {});
    if (said.kind == content::word || said.kind == content::text) return false;
    any = any || said.kind == content::number;
    at = line.find_first_not_of(separators, stop);
  }
  return any;
}

}  // namespace sumscope::io::text
