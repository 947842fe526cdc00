// Cutting lines into cells. Every scan relies on a '\n' at `end`.
#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"
#include "io/text/options.hpp"

namespace sumscope::io::text {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
/// Any byte of a character beyond ASCII counts.
constexpr bool is_letter(char c) {
  return (lower_case(c) >= 'a' && lower_case(c) <= 'z') || (c & 0x80) != 0;
}

constexpr bool is_box_character(char32_t code) { return code >= 0x2500 && code < 0x2580; }

/// A digit or a minus sign, told without a branch between the two.
constexpr bool starts_number(char c) {
  constexpr unsigned accepted = 0x1ff9;  // "-./0123456789" but for '.' and '/'
  const auto offset = static_cast<unsigned>(c - '-');
  return offset < 13 && (accepted >> offset & 1) != 0;
}

/// Of a decimal or lower-case hex digit.
constexpr unsigned digit_value(char c) {
  return static_cast<unsigned>(is_digit(c) ? c - '0' : c - 'a' + 10);
}

constexpr std::string_view between(const char* first, const char* last) {
  return {first, static_cast<std::size_t>(last - first)};
}

/// Skips spaces, and tabs unless they separate cells.
inline const char* skip_padding(const char* at, char delimiter) {
  while (*at == ' ' || (*at == '\t' && delimiter != '\t')) ++at;
  return at;
}

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
bool has_digit(std::string_view text);

/// The text from `at` to the end of its line.
std::string_view rest_of_line(const char* at, const char* end);

/// The length of the mark that may make a comment of `line`, or 0: that of --comment, or else `#`,
/// `%` or `//`. Spreadsheet errors such as `#N/A` are cells.
std::size_t comment_mark(std::string_view line, const options& chosen);

/// `#N/A`, `#DIV/0!` or `#NAME?` in any language, at the start of `text`.
bool is_spreadsheet_error(std::string_view text);

/// A line that is drawn with dashes, equals signs or box characters, or a Markdown fence.
bool is_rule(std::string_view line);

struct cell {
  std::string_view text;  ///< without padding and quotes
  const char* next;       ///< the next cell or, after the last one, the line end
  bool last;
  bool quoted = false;
  bool unclosed = false;  ///< it opens a quote that does not close before `end`
};

/// A quote that does not enclose the whole cell is an ordinary character.
cell cut_cell(const char* at, const char* end, char delimiter);

/// Every cell of a line that a '\n' follows.
std::vector<std::string_view> cut_line(std::string_view line, char delimiter);

}  // namespace sumscope::io::text
