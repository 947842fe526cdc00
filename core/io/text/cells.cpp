#include "io/text/cells.hpp"

#include <algorithm>

#include "base/utf8.hpp"

namespace sumscope::io::text {
namespace {

bool ends_cell(char c, char delimiter) {
  return c == delimiter || c == '\n' || (c == '\t' && delimiter == blanks);
}

/// "5 # note" ends the line, but "#3" may be a rank or a colour.
bool starts_note(const char* first, const char* at) {
  return *at == '#' && is_blank(at[1]) && at != first && is_blank(at[-1]) &&
         (starts_number(*first) || *first == '.') && is_digit(trimmed(between(first, at)).back());
}

/// Finishes a cell whose text is followed by the separator or note at `stop`.
cell close_cell(std::string_view text, const char* stop, const char* end, char delimiter) {
  if (delimiter == blanks) stop = skip_padding(stop, blanks);
  if (starts_note(text.begin(), stop)) stop = rest_of_line(stop, end).end();
  return {text, *stop == '\n' || delimiter == blanks ? stop : stop + 1, *stop == '\n'};
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = lower_case(c);
  return lower;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool has_digit(std::string_view text) { return std::ranges::any_of(text, is_digit); }

std::string_view rest_of_line(const char* at, const char* end) {
  const std::string_view rest = between(at, end);
  return rest.substr(0, rest.find('\n'));
}

bool is_spreadsheet_error(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const std::string_view word = text.substr(0, text.find_first_of(" \t\n,;|"));
  const bool capitals = std::ranges::none_of(word, [](char c) { return c >= 'a' && c <= 'z'; });
  return word == "#NA" || word == "#NV" || word.starts_with("#N/") ||
         (capitals && word.size() > 3 && (word.ends_with('!') || word.ends_with('?')));
}

std::size_t comment_mark(std::string_view line, const options& chosen) {
  if (!chosen.comment.empty()) {
    return chosen.comment != "none" && line.starts_with(chosen.comment) ? chosen.comment.size() : 0;
  }
  if (line.starts_with("//")) return 2;
  return line.starts_with('%') || (line.starts_with('#') && !is_spreadsheet_error(line)) ? 1 : 0;
}

bool is_rule(std::string_view line) {
  if (line.starts_with("```")) return true;
  // "- - -" is a row of missing values.
  if (line.find_first_not_of("- \t") == npos) return line.find("---") != npos;
  int strokes = 0;
  while (!line.empty()) {
    const utf8_character c = first_character(line);
    const bool stroke = c.code == '-' || c.code == '=' || c.code == '_' || is_box_character(c.code);
    if (!stroke && std::string_view("+|: \t").find(line[0]) == npos) return false;
    strokes += stroke ? 1 : 0;
    line.remove_prefix(c.bytes);
  }
  return strokes >= 3;
}

cell cut_cell(const char* at, const char* end, char delimiter) {
  // Files joined end to end keep their marks.
  if (between(at, end).starts_with(byte_order_mark)) at += byte_order_mark.size();
  at = skip_padding(at, delimiter);
  bool unclosed = false;
  if (*at == '"') {
    const char* close = std::find(at + 1, end, '"');
    while (close != end && close[1] == '"') close = std::find(close + 2, end, '"');
    unclosed = close == end;
    if (!unclosed) {
      const char* stop = delimiter == blanks ? close + 1 : skip_padding(close + 1, delimiter);
      if (ends_cell(*stop, delimiter)) {
        cell found = close_cell(trimmed(between(at + 1, close)), stop, end, delimiter);
        found.quoted = true;
        return found;
      }
    }
  }
  const char* stop = at;
  while (!ends_cell(*stop, delimiter) && !starts_note(at, stop)) ++stop;
  cell found = close_cell(trimmed(between(at, stop)), stop, end, delimiter);
  found.unclosed = unclosed;
  return found;
}

std::vector<std::string_view> cut_line(std::string_view line, char delimiter) {
  std::vector<std::string_view> cells;
  for (cell next{{}, line.begin(), false}; !next.last; cells.push_back(next.text)) {
    next = cut_cell(next.next, line.end(), delimiter);
  }
  return cells;
}

}  // namespace sumscope::io::text
