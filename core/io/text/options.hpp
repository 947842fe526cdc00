#pragma once

#include "io/input.hpp"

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

/// The text options of a `request`, checked.
struct options {
  dtype type = dtype::f64;
  char delimiter = 0;  ///< 0 detects
  marks given;
  std::optional<bool> header;
  bool sum_as_typed = false;
};

options options_of(const request& wanted);

/// The word that the options take for a delimiter or mark.
std::string name_of_mark(char mark);

}  // namespace sumscope::io::text
