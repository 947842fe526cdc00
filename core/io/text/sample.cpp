// Which character separates the cells, and whether a comma or space is rather part of a number.
#include "io/text/sample.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "io/text/cells.hpp"

namespace sumscope::io::text {
namespace {

bool is_enough(std::size_t rows, std::size_t cells) {
  return rows >= 2000 || (rows >= 8 && cells >= 50'000) ||
         (rows >= 2 && cells >= limits::text_columns.most);
}

bool has_figures(const sample_row& row) { return row.numbers != 0 || has_digit(row.text); }

bool is_figure(const sample_cell& c) {
  return c.kind == content::number || opens_like_number(c.text);
}

sample_row cut_sample_row(const char* at, const char* end, char delimiter, const options& chosen) {
  sample_row row;
  cell next{{}, at, false};
  while (!next.last) {
    next = cut_cell(next.next, end, delimiter);
    if (row.cells.size() > limits::text_columns.most) continue;
    const spelling said = spell(next.text, chosen);
    const bool number = said.kind == content::number;
    row.cells.push_back({next.text, said.kind, number && !said.unit.empty(), next.quoted});
    if (said.kind == content::missing) continue;
    row.filled = row.cells.size();
    ++(number ? row.numbers : row.others);
  }
  row.text = between(at, next.next);
  return row;
}

/// Rows of a table follow each other, while lines of prose that happen to have as many cells are
/// scattered. A tie goes to the later rows, since titles come first.
void find_width(sample& table) {
  std::size_t best = 0;
  std::size_t run = 0;
  std::size_t previous = 0;
  for (const sample_row& row : table.rows) {
    if (table.width == 0) table.width = row.cells.size();
    if (std::exchange(previous, row.cells.size()) != row.cells.size()) run = 0;
    if (!has_figures(row)) {
      run = std::max<std::size_t>(run, 1);
      continue;
    }
    run += row.marked ? 1 : row.others == 0 ? 4 : 2;
    if (run >= best) std::tie(best, table.width) = std::pair(run, previous);
  }
  for (const sample_row& row : table.rows) {
    if (row.cells.size() == table.width) table.filled = std::max(table.filled, row.filled);
  }
  std::erase_if(table.rows, [&](const sample_row& row) { return row.marked && !table.fits(row); });
}

sample cut_with(std::string_view text, std::uint64_t line, char delimiter, const options& chosen) {
  sample table;
  table.delimiter = delimiter;
  std::size_t cells = 0;
  bool after_blank = false;
  std::string_view comment;
  const char* at = text.begin();
  for (; at < text.end() && !is_enough(table.rows.size(), cells); ++line, ++at) {
    const std::string_view whole = rest_of_line(at, text.end());
    const std::string_view words = trimmed(whole);
    const std::size_t mark = comment_mark(words, chosen);
    after_blank = after_blank || words.empty();
    if (words.empty() || is_rule(words) || std::ranges::binary_search(chosen.total_lines, line)) {
      at = whole.end();
      continue;
    }
    sample_row row = cut_sample_row(at, mark != 0 ? whole.end() : text.end(), delimiter, chosen);
    at = row.text.end();
    row.marked = mark != 0;
    if (row.marked && (!chosen.comment.empty() || is_blank(words.data()[mark]) ||
                       std::none_of(row.cells.begin() + 1, row.cells.end(), is_figure))) {
      if (std::ranges::any_of(words, is_letter)) comment = between(words.begin(), whole.end());
      continue;
    }
    row.line = line;
    row.after_blank = std::exchange(after_blank, false);
    row.comment = std::exchange(comment, {});
    cells += row.cells.size();
    line += static_cast<std::uint64_t>(std::ranges::count(row.text, '\n'));
    table.rows.push_back(std::move(row));
  }
  table.bytes = static_cast<std::size_t>(at - text.begin());
  table.whole = at >= text.end();
  find_width(table);
  return table;
}

/// How well a delimiter explains the rows of its usual width.
struct merit {
  std::size_t rows = 0;
  std::size_t names = 0;              ///< the cells of the line above them, if none is a number
  std::tuple<bool, bool, bool> rank;  ///< it has a header, only numbers, any numbers

  merit(const sample& table, const options& chosen) {
    auto& [headed, only_numbers, figures] = rank;
    const sample_row* first = nullptr;
    for (const sample_row& row : table.rows) {
      if (row.cells.size() != table.width || !has_figures(row)) continue;
      if (rows++ == 0) first = &row;
      // Names may have digits in them.
      if (!figures && std::ranges::any_of(row.cells, is_figure)) {
        figures = only_numbers = true;
        first = &row;
      }
      only_numbers = only_numbers && row.others == 0;
    }
    if (first == nullptr) return;
    const sample_row above =
        first != table.rows.data() ? first[-1] : cut_comment(*first, table.delimiter, chosen);
    names = above.numbers == 0 ? above.cells.size() : 0;
    headed = names >= 2 && table.fits(above) && (figures || table.delimiter != blanks);
  }
};

/// Whether each line is one number such as 1,5 and not two. Fails where it may be either.
bool lines_are_numbers(const sample& table, const merit& seen, const options& chosen,
                       journal& log) {
  const char mark = table.delimiter;
  const sample_row* example = nullptr;
  bool hinted = seen.names == 1;
  bool threes = table.width > 2;  // 100,200,300
  for (const sample_row& row : table.rows) {
    // The last line may be a total, or cut short.
    const bool last = &row == &table.rows.back();
    if (spell(row.text, chosen).kind != content::number || row[0].text.empty()) {
      if (row.numbers != 0 && (row.others == 0 || (table.fits(row) && !last))) return false;
      continue;
    }
    if (example == nullptr && row.cells.size() > 1) example = &row;
    hinted = hinted || (row.cells.size() != table.width && !last);
    for (const sample_cell& c : std::span(row.cells).subspan(1)) {
      threes = threes && c.text.size() == 3 && row[0].text.size() == 3;
      hinted = hinted || (c.text.size() > 1 && c.text[0] == '0' && is_digit(c.text[1])) ||
               c.text.find(',') != npos;
    }
  }
  if (example == nullptr) return false;
  const spelling said = spell(example->text, chosen);
  if (chosen.given.decimal == mark || chosen.given.thousands == mark) return true;
  if (std::get<0>(seen.rank) || (chosen.given.decimal == '.' && !said.with_point)) return false;
  if (example->others != 0) return seen.names == 1;  // 5 kg
  if (!hinted && (threes || mark == blanks)) return false;
  if (hinted && mark == ',') {
    log.mention("Read each line as one number (--delimiter comma reads columns)", {example->line},
                example->text);
    return true;
  }
  log.fail({example->line, 1},
           "{0} may be {1} numbers or one; pass --delimiter {2} for {1}, or {3} for one",
           excerpt(trimmed(example->text)), example->cells.size(), name_of_mark(mark),
           mark == blanks        ? "--thousands space"
           : said.two_readings() ? "--decimal comma or --thousands comma"
           : said.with_comma     ? "--decimal comma"
                                 : "--thousands comma");
}

}  // namespace

sample cut_sample(std::string_view text, std::uint64_t line, char delimiter, const options& chosen,
                  journal& log) {
  if (delimiter != 0) return cut_with(text, line, delimiter, chosen);
  // Labels and dates hold spaces too, so each of the others wins a tie with those before it.
  sample best = cut_with(text, line, blanks, chosen);
  merit of_best(best, chosen);
  for (const char mark : {',', '|', ';', '\t'}) {
    if (text.find(mark) == npos) continue;
    sample table = cut_with(text, line, mark, chosen);
    const merit of_table(table, chosen);
    // Fewer rows of many cells make a sample, so rows are counted per byte.
    const std::size_t rows = of_table.rows * best.bytes;
    const std::size_t best_rows = of_best.rows * table.bytes;
    if (table.width < 2 || 2 * rows < best_rows) continue;
    if (of_table.rank >= of_best.rank || rows > 2 * best_rows) {
      best = std::move(table);
      of_best = of_table;
    }
  }
  const bool may_join = best.delimiter == ',' || best.delimiter == blanks;
  if (best.width < 2 || (may_join && lines_are_numbers(best, of_best, chosen, log))) {
    return cut_with(text, line, none, chosen);
  }
  if (best.delimiter == ',' && chosen.given.decimal == ',' && text.find('"') == npos) {
    log.fail({best.rows[0].line, 1},
             "commas cannot be both separators and decimal marks; name the separator with "
             "--delimiter");
  }
  return best;
}

sample_row cut_comment(const sample_row& row, char delimiter, const options& chosen) {
  if (row.comment.empty()) return {};
  std::string_view names = row.comment.substr(comment_mark(row.comment, chosen));
  // In "#,name,score" the sign is the first name.
  if (delimiter != blanks && names.starts_with(delimiter)) names = row.comment;
  return cut_sample_row(names.begin(), names.end(), delimiter, chosen);
}

}  // namespace sumscope::io::text
