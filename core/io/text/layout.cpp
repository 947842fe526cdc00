#include "io/text/layout.hpp"

#include <algorithm>
#include <set>

#include "base/number_text.hpp"
#include "io/select.hpp"
#include "io/text/cells.hpp"
#include "io/text/sample.hpp"

namespace sumscope::io::text {
namespace {

bool has_enough_lines(std::string_view text, const options& chosen) {
  int lines = 0;
  for (std::size_t stop = text.find('\n'); stop != npos && lines < 64; stop = text.find('\n')) {
    const std::string_view line = trimmed(text.substr(0, stop));
    lines += line.empty() || comment_mark(line, chosen) != 0 ? 0 : 1;
    text.remove_prefix(stop + 1);
  }
  return lines == 64;
}

/// The whole lines that `in` holds. Of one very long line after short ones, which is a vector, the
/// start is enough.
std::string sample_of(const source& in) {
  constexpr std::size_t long_line = std::size_t{64} << 10;
  std::string_view text = in.text();
  const std::size_t content = text.find_last_not_of('\n') + 1;
  const std::size_t last_line = text.substr(0, content).rfind('\n') + 1;
  if (content - last_line > long_line && last_line < long_line / 16) {
    text = text.substr(0, last_line + long_line);
    // A comma may be inside a number, so it is the last choice of a place to cut.
    const std::size_t gap = text.find_last_of(" \t;|");
    text = text.substr(0, gap != npos && gap > text.size() / 2 ? gap : text.rfind(','));
  } else if (!in.ended() && text.find('\n') != npos) {
    text = text.substr(0, text.rfind('\n'));
  }
  return std::string(text) + '\n';
}

/// Text whose numbers are not its values.
void refuse_other_formats(std::string_view text, std::uint64_t line, const options& chosen,
                          const journal& log) {
  const std::size_t key = text.find_first_not_of("[{ \t\n");
  if (key != npos && text.substr(0, key).find('{') != npos &&
      (text[key] == '"' || text[key] == '\'')) {
    log.fail(
        "a JSON object is not read; pass the list of numbers alone, as jq '[.[].name]' prints it");
  }
  for (const std::string_view whole : split(text.substr(0, 4096), '\n')) {
    const std::string words = lower_case(trimmed(whole));
    if (words.starts_with("%%matrixmarket") || words.starts_with("# type: sparse") ||
        (words.starts_with("# type:") && words.ends_with("range"))) {
      log.fail({line},
               "after {} come sizes and positions as well as values; save the values with "
               "numpy.save or csvwrite",
               excerpt(whole));
    }
    const bool factor = words.ends_with(" *") &&
                        spell(words.substr(0, words.size() - 2), chosen).kind == content::number;
    if (factor || words.starts_with("common scale factor")) {
      log.fail({line},
               "{} scales the rounded numbers below it; save them in full, as writematrix "
               "does",
               excerpt(trimmed(whole)));
    }
    ++line;
  }
}

/// In "1,5, 2,5" and "[1,000, 2]" the commas are not all alike.
void check_comma_spacing(std::string_view text, std::uint64_t line, const options& chosen,
                         const journal& log) {
  bool tight = false;
  bool spaced = false;
  for (std::size_t at = text.find(',', 1); at != npos && at + 2 < text.size();
       at = text.find(',', at + 1)) {
    tight = tight || (is_digit(text[at - 1]) && is_digit(text[at + 1]));
    spaced = spaced || (is_digit(text[at - 1]) && text[at + 1] == ' ' && is_digit(text[at + 2]));
  }
  if (!tight || !spaced || chosen.separator != 0 || chosen.given.decimal != 0) return;
  log.fail({line},
           "{} may have commas inside its numbers as well as between them; pass --delimiter comma "
           "if every comma separates",
           excerpt(text));
}

/// Excel's first line `sep=;`. Returns 0 if there is none.
char announced_delimiter(std::string_view text) {
  std::string line = lower_case(text.substr(0, std::min<std::size_t>(text.find('\n'), 64)));
  std::erase(line, '"');
  if (!line.starts_with("sep=") || line.size() < 5) return 0;
  return line.find_first_not_of(line[4], 4) == npos && !is_digit(line[4]) ? line[4] : '\0';
}

struct witness {
  place where;
  std::string_view text;

  explicit operator bool() const { return where.line != 0; }
};

/// What the cells of a column, or of a vector, show.
struct profile {
  std::size_t numbers = 0;
  std::size_t with_unit = 0;
  std::set<std::string_view> words;
  bool specials = false;
  bool spaces = false;
  std::string unit;
  // The first cell of each sort.
  witness word;
  witness point;     ///< 1.5 or 1,234,567
  witness comma;     ///< 1,5 or 1.234.567
  witness doubtful;  ///< 1.234 or 1,234

  void add(place where, const sample_cell& c, const options& chosen) {
    const auto keep = [&](witness& first) { first = first ? first : witness{where, c.text}; };
    if (c.kind == content::text) {
      words.insert(c.text);
      keep(word);
    }
    if (c.kind == content::several) ++numbers;
    if (c.kind != content::number) return;
    const spelling said = spell(c.text, chosen);
    // Nan is also a name.
    specials = specials || !has_digit(said.body);
    if (!has_digit(said.body)) return;
    if (numbers++ == 0) unit = said.unit;
    with_unit += said.unit == unit ? 1 : 0;
    spaces = spaces || said.body.find(' ') != npos;
    if (said.form != notation::decimal || said.body.find_first_of(".,") == npos) return;
    keep(said.two_readings() ? doubtful : said.with_point ? point : comma);
  }

  role holds() const {
    if (words.size() > 9 * numbers) return role::text;
    return numbers != 0 || specials ? role::numbers : role::unknown;
  }
};

/// A column's own cells settle its decimal mark, or else those of the other columns.
void plan_numbers(const std::vector<profile>& seen, layout& plan, const options& chosen,
                  journal& log) {
  const auto shown = [&](witness profile::* mark) {
    return std::ranges::any_of(
        seen, [&](const profile& p) { return p.holds() != role::text && p.*mark; });
  };
  const bool points = shown(&profile::point);
  const bool commas = shown(&profile::comma);
  for (std::size_t k = 0; k < seen.size(); ++k) {
    const profile& own = seen[k];
    column_plan& column = plan.columns[k];
    // One cell does not make a unit of a stray letter.
    if (own.with_unit > 1 || !is_letter(own.unit[0]) || (own.unit[0] & 0x80) != 0) {
      column.unit = own.unit;
    }
    column.spaces_group = plan.delimiter != none || own.spaces;
    column.decimal_known = chosen.given.decimal != 0 || own.point || own.comma || points != commas;
    const bool comma = own.comma ? !own.point || own.comma.where.line < own.point.where.line
                                 : !own.point && commas && !points;
    column.decimal = chosen.given.decimal != 0 ? chosen.given.decimal : comma ? ',' : '.';
    if (column.holds == role::text || chosen.given.decimal != 0) continue;
    if (comma && own.comma && plan.delimiter != ';') {
      log.mention("Took the comma as the decimal mark", own.comma.where, own.comma.text);
    }
    if (column.decimal_known || !own.doubtful) continue;
    const bool point = own.doubtful.text.find(',') == npos;
    if (chosen.given.thousands != 0) {
      column.decimal = point ? '.' : ',';
      // Semicolons come from the countries that write 1.234 for a thousand and more.
    } else if (!point || commas || plan.delimiter == ';') {
      log.fail(
          own.doubtful.where,
          "the {0} in {1} may mark decimals or thousands; pass --decimal {0} or --thousands {0}",
          point ? "point" : "comma", excerpt(own.doubtful.text));
    }
  }
}

void name_columns(const std::vector<sample_cell>& names, layout& plan) {
  // Where names are numbers, a column's position must not pass for one.
  const bool numbered = std::ranges::count(names, content::number, &sample_cell::kind) != 0;
  std::set<std::string> used;
  for (std::size_t k = 0; k < plan.columns.size(); ++k) {
    const sample_cell written = k < names.size() ? names[k] : sample_cell{};
    std::string& name = plan.columns[k].name;
    for (std::size_t at = 0; at < written.text.size(); ++at) {
      name += written.text[at];
      if (written.quoted && written.text.substr(at, 2) == "\"\"") ++at;
    }
    const std::size_t number = k + 1 - plan.first_column;
    if (name.empty()) name = fmt::format("{}{}", numbered ? "column " : "", number);
    if (plan.columns.size() == 1 && names.empty()) name = "values";
    while (!used.insert(name).second) name += fmt::format(" ({})", number);
  }
}

/// A key such as 1.234 is no number, so it has no say in the decimal mark, unless it is also
/// summed.
void plan_keys(std::vector<profile>& seen, layout& plan, const options& chosen) {
  if (chosen.by.empty()) return;
  std::set<std::size_t> summed;
  for (const std::string& pattern : chosen.select) {
    const named_columns found = find_columns(plan, pattern);
    if (found.exactly) summed.insert(found.positions[0]);
  }
  for (const std::string& pattern : chosen.by) {
    for (const std::size_t k : find_columns(plan, pattern).positions) {
      plan.columns[k].is_key = true;
      if (!summed.contains(k)) seen[k] = {};
    }
  }
}

arrangement arrangement_of(const sample& table, std::span<const sample_row> rows, bool complete) {
  if (table.width < 2 || rows.empty()) return arrangement::table;
  if (table.delimiter == blanks && rows[0][0].text == "[1]") return arrangement::wrapped_row;
  if (rows.size() == 1) return arrangement::row;
  const auto continues = [](const sample_row& row) {
    return row.numbers + 1 == row.cells.size() && row.cells.back().text.empty();
  };
  const bool wrapped = complete && table.delimiter == ',' &&
                       std::all_of(rows.begin(), rows.end() - 1, continues) &&
                       rows.back().cells.size() < rows.front().cells.size() &&
                       rows.back().numbers == rows.back().filled;
  return wrapped ? arrangement::wrapped_row : arrangement::table;
}

void plan_vector(std::span<const sample_row> rows, layout& plan, const options& chosen,
                 journal& log) {
  if (plan.delimiter == ',') check_comma_spacing(rows[0].text, rows[0].line, chosen, log);
  std::vector<profile> seen(1);
  for (const sample_row& row : rows) {
    for (std::size_t k = 0; k < row.cells.size(); ++k) {
      if (row[k].kind == content::number) seen[0].add({row.line, k + 1}, row[k], chosen);
    }
  }
  plan.first_line = rows[0].line;
  plan.named = rows[0][0].kind == content::text && !has_digit(rows[0][0].text);
  plan.columns[0].name = plan.named ? rows[0][0].text : "values";
  plan_numbers(seen, plan, chosen, log);
}

void plan_table(const sample& table, const table_start& start, layout& plan, const options& chosen,
                journal& log) {
  const auto rows = std::span(table.rows).subspan(start.first);
  std::size_t named = start.names.size();
  while (named > 0 && start.names[named - 1].kind == content::missing) --named;
  std::size_t width = std::max(table.width, named);
  for (const sample_row& row : rows) {
    if (chosen.separator != 0 && named == 0 && row.others == 0) width = std::max(width, row.filled);
  }
  plan.named = named != 0;
  plan.min_cells = std::max({table.filled, named, std::size_t{1}});
  const auto framed = [](const sample_row& row) { return trimmed(row.text).starts_with('|'); };
  plan.first_column = table.delimiter == '|' && width > 1 && std::ranges::all_of(rows, framed);

  std::vector<profile> seen(width);
  for (const sample_row& row : rows) {
    if (row.filled > width || (row.cells.size() < table.filled && chosen.separator == 0)) continue;
    for (std::size_t k = 0; k < row.filled; ++k) seen[k].add({row.line, k + 1}, row[k], chosen);
  }
  plan.columns.assign(width, {});
  for (std::size_t k = 0; k < width; ++k) {
    column_plan& column = plan.columns[k];
    column.holds = width == 1 && seen[k].numbers != 0 ? role::numbers : seen[k].holds();
    column.example = seen[k].word.text;
    column.example_line = seen[k].word.where.line;
  }
  if (const std::size_t k = plan.first_column;
      k + 1 < named && (start.names[k].text.empty() || start.names[k].text == "Unnamed: 0")) {
    if (plan.columns[k].holds == role::numbers) plan.columns[k].holds = role::row_names;
    seen[k] = {};
  }
  name_columns(start.names, plan);
  // A header of bare numbers could equal a row of data, unless it was known by being unlike them.
  if (start.header && (table.rows[*start.header].others != 0 || !chosen.header)) {
    const sample_row& header = table.rows[*start.header];
    for (std::size_t k = 0; k < header.filled; ++k) plan.header.emplace_back(header[k].text);
  }
  plan_keys(seen, plan, chosen);
  plan_numbers(seen, plan, chosen, log);
}

}  // namespace

std::vector<std::string> names_of(const layout& plan) {
  std::vector<std::string> names;
  names.reserve(plan.columns.size());
  for (const column_plan& c : plan.columns) names.push_back(c.name);
  return names;
}

named_columns find_columns(const layout& plan, const std::string& pattern) {
  const auto named = std::ranges::find(plan.columns, pattern, &column_plan::name);
  if (named != plan.columns.end()) {
    return {{static_cast<std::size_t>(named - plan.columns.begin())}, true};
  }
  // Among names such as 0, 1 and 2, a number that is none of them is a mistake.
  const bool numbered =
      plan.named &&
      std::ranges::count(plan.header, "0") + std::ranges::count(plan.header, "1") != 0;
  const std::uint64_t number =
      std::ranges::all_of(pattern, is_digit) ? parse_count(pattern).value_or(0) : 0;
  if (!numbered && number >= 1 && number <= plan.columns.size() - plan.first_column) {
    return {{number - 1 + plan.first_column}, true};
  }
  return {find_names(names_of(plan), pattern)};
}

layout detect_layout(source& in, const options& chosen, journal& log) {
  while (in.line <= chosen.skip) {
    if (in.skip_line()) continue;
    log.fail(fmt::format("--skip {} is past the end, which comes after {}", chosen.skip,
                         counted(in.line - 1, "line")));
  }
  if (chosen.skip != 0) in.read_more();
  while (!has_enough_lines(in.text(), chosen) && in.read_more()) {
  }
  const char announced = announced_delimiter(in.text());
  if (announced != 0) in.skip_line();

  const std::string copy = sample_of(in);
  const std::string_view text = std::string_view(copy).substr(0, copy.size() - 1);
  refuse_other_formats(text, in.line, chosen, log);
  layout plan;
  plan.columns.emplace_back().name = "values";
  if (starts_list(text, chosen)) {
    check_comma_spacing(text, in.line, chosen, log);
    plan.delimiter = chosen.given.decimal == ',' ? ';' : ',';
    plan.form = arrangement::list;
    plan.columns[0].decimal = chosen.given.decimal == ',' ? ',' : '.';
    return plan;
  }

  const sample table =
      cut_sample(text, in.line, chosen.separator != 0 ? chosen.separator : announced, chosen, log);
  if (table.rows.empty()) {
    if (!in.ended()) log.fail("there is no data in the first 16 MiB; pass --skip to reach it");
    if (text.find_first_not_of(" \t\n") == npos) return plan;
    log.fail("there are only comments, and no numbers; check --comment");
  }
  if (table.width > limits::text_columns.most && table.rows.size() > 1) {
    log.fail({table.rows[0].line}, "the table is {}", limits::text_columns.excess());
  }
  const bool printed_by_r = table.rows[0][0].text == "[1]";
  const table_start start = printed_by_r ? table_start{} : find_start(table, chosen, log);
  const auto rows = std::span(table.rows).subspan(start.first);
  plan.delimiter = table.delimiter;
  plan.form = start.names.empty() ? arrangement_of(table, rows, in.ended() && table.whole)
                                  : arrangement::table;
  if (plan.form == arrangement::table) {
    plan_table(table, start, plan, chosen, log);
  } else {
    plan_vector(rows, plan, chosen, log);
  }

  // Reading resumes right after the last row above the data, so that it sees the comments between.
  if (start.first == 0) return plan;
  const std::string_view above = between(text.begin(), table.rows[start.first - 1].text.end() + 1);
  in.line += static_cast<std::uint64_t>(std::ranges::count(above, '\n'));
  in.consume(std::min(above.size(), in.text().size()));
  return plan;
}

}  // namespace sumscope::io::text
