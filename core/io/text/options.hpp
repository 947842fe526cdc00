#pragma once

#include "io/input.hpp"
#include "io/typed_codes.hpp"

namespace sumscope::io::text {

/// As a delimiter: any run of spaces and tabs.
inline constexpr char blanks = ' ';
/// As a delimiter: a line is one cell. As a thousands mark: there is none.
inline constexpr char none = '\n';

/// What the user said of the marks inside numbers; 0 where nothing was said.
struct marks {
  char decimal = 0;
  char thousands = 0;
};

/// The text options of a `request`, with those that need it checked and parsed.
struct options : request {
  dtype type = dtype::f64;
  char separator = 0;  ///< 0 detects
  marks given;
  typed_codes codes;
  std::vector<std::uint64_t> total_lines;  ///< those that --totals lists, in order
};

options options_of(const request& wanted);

/// The word that the options take for a delimiter or mark.
std::string name_of_mark(char mark);

}  // namespace sumscope::io::text
