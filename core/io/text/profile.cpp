// What each column of the sample holds, and how it writes its numbers.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/text/cells.hpp"
#include "io/text/sample.hpp"

namespace sumscope::io::text {
namespace {

struct witness {
  place where;
  std::string_view text;

  explicit operator bool() const { return where.line != 0; }
  void keep_first(place at, std::string_view cell) {
    if (!*this) *this = {at, cell};
  }
};

/// The first cell of each sort that bears on the decimal mark.
struct mark_evidence {
  witness point;           ///< 1.5 or 1,234,567
  witness comma;           ///< 1,5 or 1.234.567
  witness doubtful_point;  ///< 1.234
  witness doubtful_comma;  ///< 1,234
  bool whole_numbers = false;
  bool spaces = false;
  std::set<std::size_t> decimals;  ///< lengths after the mark, but for the last cell's
  std::size_t latest_decimals = 0;
  std::size_t count = 0;

  void add(place where, std::string_view text, marks given) {
    const spelling said = spell(text, given);
    if (said.kind != content::number || said.form != notation::decimal) return;
    const std::size_t mark = said.body.find_last_of(".,");
    spaces = spaces || said.body.find(' ') != std::string::npos;
    if (count++ != 0) decimals.insert(latest_decimals);
    latest_decimals = mark == std::string::npos ? 0 : said.body.size() - mark - 1;
    if (mark == std::string::npos) {
      whole_numbers = true;
    } else if (said.two_readings()) {
      (said.body[mark] == '.' ? doubtful_point : doubtful_comma).keep_first(where, text);
    } else {
      (said.with_point ? point : comma).keep_first(where, text);
    }
  }
};

mark_evidence evidence_of(const sample& table, std::size_t first, std::size_t column, bool vector) {
  mark_evidence seen;
  for (std::size_t i = first; i < table.rows.size(); ++i) {
    const sample_row& row = table.rows[i];
    if (!vector) {
      // The last row may be a footer, or cut short.
      if (table.fits(row) || i + 1 < table.rows.size()) {
        seen.add({row.line, column + 1}, row[column].text, table.given);
      }
      continue;
    }
    for (std::size_t k = 0; k < row.cells.size(); ++k) {
      seen.add({row.line, k + 1}, row[k].text, table.given);
    }
  }
  return seen;
}

/// Decides for a column that has no cell with just one reading.
void settle_doubt(const mark_evidence& seen, bool commas_elsewhere, char delimiter, journal& log) {
  const auto stop = [&](const witness& cell, std::string_view mark) {
    log.fail(cell.where, fmt::format("the {0} in {1} may mark decimals or thousands; pass "
                                     "--decimal {0} or --thousands {0}",
                                     mark, excerpt(cell.text)));
  };
  if (seen.doubtful_comma) stop(seen.doubtful_comma, "comma");
  if (!seen.doubtful_point) return;
  // Semicolons come from the countries that write 1.234 for a thousand and more.
  if (commas_elsewhere || (delimiter == ';' && seen.whole_numbers))
    stop(seen.doubtful_point, "point");
  if (delimiter == ';') {
    log.mention("Took the point as a decimal mark (see --thousands)", seen.doubtful_point.where,
                seen.doubtful_point.text);
  }
}

}  // namespace

column_plan profile_column(const sample& table, std::size_t first, std::size_t column) {
  column_plan plan;
  std::map<std::string, std::size_t> units;
  std::set<std::string_view> vocabulary;
  std::size_t with_digits = 0;
  std::size_t words = 0;
  bool specials = false;
  for (std::size_t i = first; i < table.rows.size(); ++i) {
    const sample_row& row = table.rows[i];
    const sample_cell c = row[column];
    if (c.kind == content::marker || (table.width != 0 && !table.fits(row))) continue;
    if (c.kind == content::word) {
      ++words;
      vocabulary.insert(c.text);
    } else if (c.kind == content::number && std::ranges::all_of(c.text, is_letter) &&
               spell(c.text, table.given).form != notation::decimal) {
      specials = true;  // no proof of numbers: Nan is also a name
    } else {
      ++with_digits;
      if (c.kind == content::number) ++units[c.has_unit ? spell(c.text, table.given).unit : ""];
    }
    if (plan.example.empty() && (c.kind != content::number || c.has_unit)) {
      plan.example = c.text;
      plan.example_line = row.line;
    }
  }
  std::size_t numbers = 0;
  for (const auto& [unit, count] : units) {
    // One cell does not make a unit of a stray letter.
    const bool believable = unit.empty() || count > 1 || !std::ranges::all_of(unit, [](char c) {
                              return is_letter(c) && (c & 0x80) == 0;
                            });
    if (count > numbers && believable) {
      numbers = count;
      plan.unit = unit;
    }
  }
  // A column is left out only if numbers are a small part of it. Otherwise its bad cells are
  // errors.
  const bool labels = with_digits - numbers > 2 * numbers;
  const bool prose = words > 2 * numbers && (numbers == 0 || vocabulary.size() >= 3);
  if (labels || prose) {
    plan.holds = role::other;
    plan.unit.clear();
  } else if (numbers == 0 && !specials) {
    plan.holds = role::unknown;
  }
  return plan;
}

void settle_marks(const sample& table, std::size_t first, layout& plan, journal& log) {
  const bool vector = plan.form != arrangement::table;
  std::vector<std::pair<std::size_t, mark_evidence>> doubtful;
  bool points = false;
  bool commas = false;
  for (std::size_t k = 0; k < plan.columns.size(); ++k) {
    column_plan& column = plan.columns[k];
    if (column.holds == role::other) continue;
    mark_evidence seen = evidence_of(table, first, k, vector);
    column.spaces_group = table.delimiter != none || seen.spaces || table.given.thousands == ' ';
    if (seen.decimals.size() == 1 && seen.count >= 5) column.decimals = *seen.decimals.begin();
    if (table.given.decimal != 0) {
      column.decimal = table.given.decimal;
      column.decimal_known = true;
    } else if (seen.point || seen.comma) {
      const bool comma =
          seen.comma && (!seen.point || seen.comma.where.line < seen.point.where.line);
      column.decimal = comma ? ',' : '.';
      column.decimal_known = true;
      if (comma && !commas && table.delimiter != ';') {
        log.mention("Took the comma as the decimal mark", seen.comma.where, seen.comma.text);
      }
      (comma ? commas : points) = true;
    } else if (seen.doubtful_comma || seen.doubtful_point) {
      doubtful.emplace_back(k, std::move(seen));
    }
  }
  if (points == commas) {
    for (const auto& [k, seen] : doubtful) settle_doubt(seen, commas, table.delimiter, log);
    return;
  }
  for (const auto& [k, seen] : doubtful) {
    if (!commas || !seen.doubtful_comma) continue;
    log.mention("Took the comma as a decimal mark, as in other columns", seen.doubtful_comma.where,
                seen.doubtful_comma.text);
  }
  for (column_plan& column : plan.columns) {
    if (column.decimal_known) continue;
    column.decimal = commas ? ',' : '.';
    column.decimal_known = true;
  }
}

}  // namespace sumscope::io::text
