#include "io/text/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "io/text/cells.hpp"
#include "io/text/readers.hpp"
#include "io/text/sample.hpp"

namespace sumscope::io::text {
namespace {

std::size_t lines_of_content(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t stop = text.find('\n'); stop != npos; stop = text.find('\n')) {
    const std::string_view line = trimmed(text.substr(0, stop));
    if (!line.empty() && !starts_comment(line)) ++count;
    text.remove_prefix(stop + 1);
  }
  return count;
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

void refuse_other_formats(std::string_view text, const journal& log) {
  const std::string_view start = text.substr(0, 4096);
  const auto controls = static_cast<std::size_t>(std::ranges::count_if(start, [](char c) {
    return static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t' && c != '\x1b' &&
           c != '\x01' && c != '\x1f';
  }));
  if (controls > 1 && controls * 20 > start.size()) {
    log.fail("this is not text; for raw binary numbers pass --format raw and --dtype");
  }
  const std::size_t key = start.find_first_not_of("[{ \t\n");
  if (key != npos && start.substr(0, key).find('{') != npos &&
      (start[key] == '"' || start[key] == '\'')) {
    log.fail(
        "a JSON object is not read; pass the list of numbers alone, as jq '[.[].name]' prints it");
  }
}

/// Excel's first line `sep=;`. Returns 0 if there is none.
char announced_delimiter(std::string_view text) {
  std::string line = lower_case(text.substr(0, std::min<std::size_t>(text.find('\n'), 64)));
  std::erase(line, '"');
  if (!line.starts_with("sep=") || line.size() < 5) return 0;
  return line.find_first_not_of(line[4], 4) == npos && !is_digit(line[4]) ? line[4] : '\0';
}

std::string name_from(const sample_cell& c) {
  const std::string written = to_utf8(c.text);
  std::string name;
  for (std::size_t at = 0; at < written.size(); ++at) {
    name += written[at];
    if (c.quoted && written.compare(at, 2, "\"\"") == 0) ++at;
  }
  return name;
}

void name_columns(const table_start& start, layout& plan) {
  std::set<std::string> used;
  for (std::size_t k = 0; k < plan.columns.size(); ++k) {
    std::string name = k < start.names.size() ? name_from(start.names[k]) : "";
    if (name.empty()) name = plan.columns.size() == 1 ? "values" : std::to_string(k + 1);
    while (!used.insert(name).second) name += fmt::format(" ({})", k + 1);
    plan.columns[k].name = std::move(name);
  }
}

arrangement arrangement_of(const sample& table, const table_start& start, bool complete) {
  if (!start.names.empty() || table.width < 2 || start.first >= table.rows.size()) {
    return arrangement::table;
  }
  const auto rows = std::span(table.rows).subspan(start.first);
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

void plan_vector(const sample& table, const table_start& start, const options& chosen, layout& plan,
                 const journal& log) {
  const sample_row& row = table.rows[start.first];
  if (table.delimiter == ',' && chosen.delimiter == 0) {
    check_comma_spacing(trimmed(row.text), {row.line, 1}, log);
  }
  const auto words =
      static_cast<std::size_t>(std::ranges::count(row.cells, content::word, &sample_cell::kind));
  if (words > row.numbers && chosen.delimiter == 0) {
    log.fail({row.line, 1}, fmt::format("{} has more words than numbers; to sum the numbers in it "
                                        "pass --delimiter {}",
                                        excerpt(row.text), name_of_mark(table.delimiter)));
  }
  plan.columns.resize(1);
  if (std::ranges::all_of(row.cells, &sample_cell::has_unit)) {
    plan.columns[0].unit = spell(row[0].text, table.given).unit;
  }
}

void plan_table(const sample& table, const table_start& start, const options& chosen, layout& plan,
                const journal& log) {
  std::size_t named = start.names.size();
  while (named > 0 && start.names[named - 1].kind == content::marker) --named;
  std::size_t width = std::max(table.width != 0 ? table.width : table.rows[0].cells.size(), named);
  if (chosen.delimiter != 0 && named == 0) {
    for (const sample_row& row : std::span(table.rows).subspan(start.first)) {
      if (row.numbers == row.filled) width = std::max(width, row.filled);
    }
  }
  if (width > most_columns) {
    log.fail({table.rows[table.first_usual_row() % table.rows.size()].line, most_columns + 1},
             "the table is " + limits::text_columns.excess());
  }
  plan.least_cells = std::max({table.filled, named, std::size_t{1}});
  for (std::size_t k = 0; k < width; ++k) {
    plan.columns.push_back(profile_column(table, start.first, k));
  }
  if (width == 1 && table.width == 1) plan.columns[0].holds = role::numbers;

  // A header of bare numbers could equal a row of data, unless it was known by being unlike them.
  const bool distinct =
      start.header && (table.rows[*start.header].numbers < named || !chosen.header);
  for (std::size_t k = 0; distinct && k < table.rows[*start.header].filled; ++k) {
    plan.header.emplace_back(table.rows[*start.header][k].text);
  }
}

void note_skipped_lines(const sample& table, const table_start& start, std::string_view above,
                        journal& log) {
  const std::size_t rows = start.header.value_or(start.first);
  for (std::size_t i = 0; i < rows; ++i) {
    const sample_row& row = table.rows[i];
    if (row.filled != 0) log.mention("Skipped above the data", {row.line}, trimmed(row.text));
  }
  // Comments are expected here, but "#7,1.5" might have been meant as a row.
  const std::string_view last = trimmed(above.substr(above.rfind('\n', above.size() - 2) + 1));
  if (start.names.empty() && rows == 0 && starts_comment(last) && has_digit(last) &&
      !is_blank(last[1])) {
    log.mention("Skipped as a comment", {table.rows[0].line - 1}, last.substr(0, last.size() - 1));
  }
}

}  // namespace

layout detect_layout(source& in, std::uint64_t skip, const options& chosen, journal& log) {
  layout plan;
  for (; plan.line <= skip; ++plan.line) {
    if (!in.skip_line()) {
      log.fail(fmt::format("--skip {} is past the end, which comes after {}", skip,
                           counted(plan.line - 1, "line")));
    }
  }
  in.read_more();
  while (lines_of_content(in.text()) < 64 && in.read_more()) {
  }
  const char announced = announced_delimiter(in.text());
  if (announced != 0) {
    in.skip_line();
    ++plan.line;
  }

  const std::string copy = sample_of(in);
  const sample_text text{std::string_view(copy).substr(0, copy.size() - 1), plan.line,
                         chosen.given};
  refuse_other_formats(text.text, log);
  plan.columns.resize(1);
  plan.columns[0].name = "values";
  if (starts_list(text, chosen, log)) {
    plan.form = arrangement::list;
    plan.columns[0].decimal = chosen.given.decimal == ',' ? ',' : '.';
    return plan;
  }

  const char delimiter = chosen.delimiter != 0 ? chosen.delimiter : announced;
  const sample table = delimiter != 0 ? cut_sample(text, delimiter) : choose_delimiter(text, log);
  if (table.rows.empty()) {
    if (!in.ended()) log.fail("there is no data in the first 16 MiB; pass --skip to reach it");
    if (copy.find_first_not_of(" \t\n") != npos)
      log.fail("there are only comments, and no numbers");
    return plan;
  }

  const table_start start = find_start(table, chosen, log);
  plan.delimiter = table.delimiter;
  plan.named = !start.names.empty();
  plan.form = arrangement_of(table, start, in.ended() && table.whole);
  plan.columns.clear();
  if (plan.form == arrangement::table) {
    plan_table(table, start, chosen, plan, log);
  } else {
    plan_vector(table, start, chosen, plan, log);
  }
  name_columns(start, plan);
  settle_marks(table, start.first, plan, log);

  // Reading resumes right after the last row above the data, so that it sees the comments between.
  const sample_row& edge = table.rows[start.first == 0 ? 0 : start.first - 1];
  const char* const resume = edge.text.data() + (start.first == 0 ? 0 : edge.text.size() + 1);
  const std::string_view above = between(copy.data(), resume);
  note_skipped_lines(table, start, above, log);
  plan.line += static_cast<std::uint64_t>(std::ranges::count(above, '\n'));
  in.consume(std::min(above.size(), in.text().size()));
  return plan;
}

}  // namespace sumscope::io::text
