// Small string helpers for messages and for the `name:key=value,key=value` notation.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sumscope {

inline constexpr std::size_t npos = std::string_view::npos;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// `text` made safe for one line of a terminal: control characters, direction overrides and bytes
/// that are not UTF-8 become escapes such as `\n` and `\x1b`.
std::string printable(std::string_view text);

/// `printable(text)` in single quotes, cut short if it is very long.
std::string quote(std::string_view text);

/// Keeps empty pieces. An empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);

struct setting {
  std::string_view key;
  std::string_view value;
};

/// Reads `key=value,key=value`. Throws `error`, starting with `context`, for a piece with no `=`
/// and for a repeated key.
std::vector<setting> parse_settings(std::string_view text, std::string_view context);

/// As `join_words` with "and", in at most `most` items, of which the last may be "5 more".
std::string some_of(std::vector<std::string> items, std::size_t most = 3,
                    std::string_view noun = "more");

/// `1 term`, `2 terms`.
std::string counted(std::uint64_t count, std::string_view noun);

/// "a", "a or b", "a, b or c"; `last` is the word before the last item.
std::string join_words(const std::vector<std::string>& items, std::string_view last);

}  // namespace sumscope
