// How a text is laid out, as far as its start shows.
#pragma once

#include "io/text/options.hpp"
#include "io/text/source.hpp"

namespace sumscope::io::text {

enum class role : std::uint8_t {
  numbers,
  unknown,  ///< only missing cells so far
  other,    ///< words, dates or times
};

struct column_plan {
  std::string name;
  role holds = role::numbers;
  char decimal = '.';
  bool decimal_known = false;  ///< given or shown by some cell, and not just assumed
  bool spaces_group = true;    ///< whether 1 234 is one number
  std::string unit;
  std::size_t decimals = 0;  ///< the digits after the mark, if that is the same in every row
  std::string example;       ///< a cell that shows why the role is `other`
  std::uint64_t example_line = 0;
};

enum class arrangement : std::uint8_t {
  nothing,
  table,
  row,          ///< one vector on one line
  wrapped_row,  ///< one vector on lines that end in the delimiter
  list,         ///< one vector in brackets
};

struct layout {
  arrangement form = arrangement::nothing;
  char delimiter = none;
  std::uint64_t line = 1;            ///< the line at which the source now stands
  std::vector<column_plan> columns;  ///< one unless it is a table
  std::size_t least_cells = 1;       ///< a row may lack the columns after these, which are empty
  std::vector<std::string> header;   ///< as the file has it, to know it again
  bool named = false;
};

/// Looks at a bounded start of the text and consumes what is above the data.
layout detect_layout(source& in, std::uint64_t skip, const options& chosen, journal& log);

}  // namespace sumscope::io::text
