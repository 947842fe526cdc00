// Which character separates the cells, and whether a comma or space is rather part of a number.

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "io/text/cells.hpp"
#include "io/text/sample.hpp"

namespace sumscope::io::text {
namespace {

/// How well a delimiter explains the rows of its usual width.
struct merit {
  bool headed = false;  ///< a line of as many names stands above them
  bool only_numbers = true;
  std::size_t digits = 0;  ///< in cells that are numbers
  std::uint64_t last_line = 0;
};

const sample_row* row_above(const sample& table, std::size_t row) {
  while (row-- > 0) {
    const sample_row& above = table.rows[row];
    if (above.filled != 0) return &above;
  }
  return nullptr;
}

merit merit_of(const sample& table) {
  merit found;
  const std::size_t first = table.first_usual_row();
  if (first == table.rows.size()) return found;
  const auto names = [&](const sample_row& row) {
    return row.numbers == 0 && row.cells.size() >= 2 && table.fits(row);
  };
  const sample_row* above = row_above(table, first);
  found.headed =
      above != nullptr ? names(*above) : names(cut_comment(table.rows[first].comment, table));
  for (const sample_row& row : table.rows) {
    if (row.numbers == 0 || row.cells.size() != table.width) continue;
    found.last_line = row.line;
    for (const sample_cell& c : row.cells) {
      if (c.kind == content::number) {
        found.digits += static_cast<std::size_t>(std::ranges::count_if(c.text, is_digit));
      } else if (c.kind != content::marker) {
        found.only_numbers = false;
      }
    }
  }
  return found;
}

/// A delimiter that shows no numbers may still be there, with the numbers yet to come.
char delimiter_without_numbers(std::string_view line) {
  const std::size_t at = line.find_first_of("\t;|,");
  return at == std::string_view::npos ? none : line[at];
}

sample best_cut(const sample_text& start) {
  sample spaced = cut_sample(start, blanks);
  const merit of_spaces = merit_of(spaced);
  sample best;
  merit of_best;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    if (start.text.find(delimiter) == std::string_view::npos) continue;
    sample table = cut_sample(start, delimiter);
    const merit of_table = merit_of(table);
    const bool stray =
        2 * table.support < spaced.support && of_table.last_line < of_spaces.last_line;
    if (table.width < 2 || stray) continue;
    if (best.width == 0 ||
        std::tie(of_table.headed, of_table.digits) > std::tie(of_best.headed, of_best.digits)) {
      best = std::move(table);
      of_best = of_table;
    }
  }
  // Labels and dates hold spaces too, so spaces must do clearly better.
  const bool spaces_win = spaced.width >= 2 && !of_best.headed &&
                          of_spaces.digits > of_best.digits &&
                          (of_spaces.only_numbers || of_spaces.headed);
  if (best.width != 0 && !spaces_win) return best;
  if (spaced.width >= 2 || spaced.rows.empty()) return spaced;
  sample lines = cut_sample(start, none);
  if (lines.width != 0) return lines;
  return cut_sample(start, delimiter_without_numbers(spaced.rows[0].text));
}

/// What speaks for and against reading each line as one number, such as 1,5 or 1 234.
struct line_evidence {
  const sample_row* example = nullptr;  ///< the first such line that the delimiter would cut
  bool possible = true;
  bool one_name = false;      ///< a header names one column
  bool ragged = false;        ///< the lines would not make a table
  bool padded_zero = false;   ///< a later cell would be written as 05 or 000, or the first as -0
  bool equal_lengths = true;  ///< every cell would have three digits
  bool units = false;
};

line_evidence weigh_lines(const sample& table) {
  line_evidence seen;
  std::size_t single = 0;
  std::size_t other = 0;
  std::size_t width = 0;
  for (std::size_t i = 0; i < table.rows.size() && seen.possible; ++i) {
    const sample_row& row = table.rows[i];
    if (!has_digit(row.text)) continue;
    const spelling said = spell(row.text, table.given);
    if (said.kind != content::number) {
      const bool labelled = row.filled > row.numbers && row[0].kind != content::marker;
      if (row.numbers >= 2 || (row.numbers == 1 && !labelled))
        seen.possible = single == 0 && labelled;
      other += row.numbers != 0 ? 1 : 0;
      continue;
    }
    if (single++ == 0) {
      const sample_row* above = row_above(table, i);
      seen.one_name = above != nullptr && above->cells.size() == 1;
    }
    // A short last line may have been cut off, and proves nothing.
    const bool cut_off = i + 1 == table.rows.size() && row.cells.size() < width;
    seen.ragged = seen.ragged || (width != 0 && row.cells.size() != width && !cut_off);
    width = row.cells.size();
    seen.units = seen.units || !said.unit.empty();
    if (width < 2) continue;
    if (seen.example == nullptr) seen.example = &row;
    seen.padded_zero = seen.padded_zero || row[0].text == "-0";
    for (std::size_t k = 0; k < width; ++k) {
      const std::string_view text = row[k].text;
      const bool padded = k != 0 && text.size() > 1 && text[0] == '0' && is_digit(text[1]);
      seen.padded_zero = seen.padded_zero || padded;
      seen.equal_lengths = seen.equal_lengths && text.size() == 3;
    }
  }
  seen.possible = seen.possible && seen.example != nullptr && single > other;
  return seen;
}

bool lines_are_numbers(const sample& table, const journal& log) {
  const line_evidence seen = weigh_lines(table);
  if (!seen.possible) return false;
  const char mark = table.delimiter;
  if (table.given.decimal == mark || table.given.thousands == mark) return true;
  if (merit_of(table).headed) return false;

  const bool hinted = seen.one_name || seen.ragged || seen.padded_zero;
  const spelling example = spell(seen.example->text, table.given);
  if (mark == blanks) {
    if (seen.units) return seen.one_name;
    if (!hinted && example.body.find(',') == std::string::npos) return false;
    // A no-break space would not have been cut, so only ordinary spaces are in doubt.
  } else if (hinted) {
    return true;
  } else if (seen.equal_lengths && table.width > 2) {
    return false;
  }
  std::vector<std::string_view> ways;
  if (mark == ',' && example.with_comma) ways.emplace_back("--decimal comma");
  if (mark == ',' && example.with_point) ways.emplace_back("--thousands comma");
  if (mark == blanks) ways.emplace_back("--thousands space");
  log.fail({seen.example->line, 1},
           fmt::format("{} may be {} numbers or one; pass --delimiter {} for {}, or {}{}{} for one",
                       excerpt(trimmed(seen.example->text)), seen.example->cells.size(),
                       name_of_mark(mark), seen.example->cells.size(), ways.front(),
                       ways.size() > 1 ? " or " : "", ways.size() > 1 ? ways.back() : ""));
}

}  // namespace

sample choose_delimiter(const sample_text& start, journal& log) {
  sample table = best_cut(start);
  if (table.width < 2 || (table.delimiter != ',' && table.delimiter != blanks)) return table;
  if (lines_are_numbers(table, log)) {
    const sample_row& example = *weigh_lines(table).example;
    if (table.delimiter == ',' && start.given.decimal == 0) {
      log.mention("Read each line as one number (--delimiter comma reads columns)", {example.line},
                  example.text);
    }
    return cut_sample(start, none);
  }
  if (table.delimiter == ',' && start.given.decimal == ',' &&
      start.text.find('"') == std::string_view::npos) {
    const sample_row& row = table.rows[table.first_usual_row()];
    log.fail({row.line, 1}, fmt::format("the commas of {} cannot be both separators and decimal "
                                        "marks; name the separator with --delimiter",
                                        excerpt(row.text)));
  }
  return table;
}

void check_comma_spacing(std::string_view text, place where, const journal& log) {
  if (text.find(", ") == std::string_view::npos) return;
  bool all_joined = true;
  bool padded_zero = false;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view piece = rest.substr(0, rest.find(", "));
    rest.remove_prefix(std::min(piece.size() + 2, rest.size()));
    const spelling said = spell(piece, {});
    if (said.kind != content::number) return;
    const std::size_t comma = said.body.find(',');
    all_joined = all_joined && comma != std::string::npos;
    padded_zero = padded_zero || (comma != std::string::npos && said.body[comma + 1] == '0' &&
                                  is_digit(said.body[comma + 2]));
  }
  if (all_joined || padded_zero) {
    log.fail(where, fmt::format("{} seems to have commas inside its numbers as well as between "
                                "them; pass --delimiter comma if every comma separates",
                                excerpt(text)));
  }
}

}  // namespace sumscope::io::text
