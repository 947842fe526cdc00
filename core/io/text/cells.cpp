#include "io/text/cells.hpp"

#include <algorithm>
#include <utility>

#include "io/text/unicode.hpp"

namespace sumscope::io::text {
namespace {

bool is_spreadsheet_error(std::string_view text) {
  constexpr std::string_view errors[] = {"#N/A", "#NA",   "#DIV/0", "#VALUE!", "#REF!", "#NUM!",
                                         "#NV",  "#WERT", "#NULL!", "#SPILL!", "#ZAHL", "#NAME?"};
  return std::ranges::any_of(errors, [&](std::string_view name) {
    return text.starts_with(name) && (text.size() == name.size() || !is_letter(text[name.size()]));
  });
}

/// The first byte spares nearly every cell a call to compare.
bool starts_with_mark(std::string_view text) {
  return !text.empty() && text[0] == byte_order_mark[0] && text.starts_with(byte_order_mark);
}

bool ends_cell(char c, char delimiter) {
  return c == delimiter || c == '\n' || (c == '\t' && delimiter == blanks);
}

/// Finishes a cell whose text is followed by the separator at `stop`.
cell close_cell(std::string_view text, const char* stop, const char* end, char delimiter) {
  if (delimiter != blanks)
    return *stop == '\n' ? cell{text, stop, true} : cell{text, stop + 1, false};
  stop = skip_padding(stop, blanks);
  // "# note" ends the line, but "#3" may be a rank or a colour.
  if (*stop == '#' && (is_blank(stop[1]) || is_letter(stop[1])) &&
      starts_comment(between(stop, end))) {
    stop += rest_of_line(stop, end).size();
  }
  return {text, stop, *stop == '\n'};
}

/// Only after a number is `#` sure to start a comment and not to be part of a text.
bool is_number_before_comment(std::string_view text) {
  return !text.empty() && is_blank(text.back()) && has_digit(text) &&
         trimmed(text).find_first_not_of("0123456789+-.,eE") == std::string_view::npos;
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

bool starts_comment(std::string_view text) {
  if (starts_with_mark(text)) text.remove_prefix(byte_order_mark.size());
  switch (text.empty() ? '\0' : text[0]) {
    case '#': return !is_spreadsheet_error(text);
    case '%': return true;
    case '/': return text.starts_with("//");
    case '`': return text.starts_with("```");
    default: return false;
  }
}

bool is_rule(std::string_view line) {
  return line.find_first_not_of("-=_+|: \t") == std::string_view::npos &&
         std::ranges::count_if(line, [](char c) { return c == '-' || c == '=' || c == '_'; }) >= 3;
}

cell cut_cell(const char* at, const char* end, char delimiter) {
  // Files joined end to end keep their marks.
  if (starts_with_mark(between(at, end))) at += byte_order_mark.size();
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
  for (bool had_sign = false; !ends_cell(*stop, delimiter); ++stop) {
    // No number has a `#` in it, so only the first can follow one.
    if (*stop == '#' && !std::exchange(had_sign, true) && is_blank(stop[1]) &&
        is_number_before_comment(between(at, stop))) {
      return {trimmed(between(at, stop)), stop + rest_of_line(stop, end).size(), true};
    }
  }
  cell found = close_cell(trimmed(between(at, stop)), stop, end, delimiter);
  found.unclosed = unclosed;
  return found;
}

}  // namespace sumscope::io::text
