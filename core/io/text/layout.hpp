// How a text is laid out, as far as its start shows.
#pragma once

#include "io/text/options.hpp"
#include "io/text/source.hpp"

namespace sumscope::io::text {

enum class role : std::uint8_t {
  numbers,
  unknown,    ///< only missing cells so far
  row_names,  ///< numbers under no name: the index that pandas and R write
  text,
};

struct column_plan {
  std::string name;
  role holds = role::numbers;
  char decimal = '.';
  bool decimal_known = false;  ///< given or shown by some cell, and not just assumed
  bool spaces_group = true;    ///< whether 1 234 is one number
  bool is_key = false;
  std::string unit;
  std::string example;  ///< the first cell that is no number
  std::uint64_t example_line = 0;
};

enum class arrangement : std::uint8_t {
  nothing,
  table,
  row,          ///< one vector on one line
  wrapped_row,  ///< one vector on lines that end in the delimiter, or start as R's `[1]` does
  list,         ///< one vector in brackets
};

struct layout {
  arrangement form = arrangement::nothing;
  char delimiter = none;
  std::vector<column_plan> columns;  ///< one unless it is a table
  std::uint64_t first_line = 0;      ///< of a row
  std::size_t first_column = 0;      ///< 1 where a bar opens every line, as in Markdown
  std::size_t min_cells = 1;         ///< a row may lack the columns after these, which are empty
  std::vector<std::string> header;   ///< as the file has it, to know it again
  bool named = false;                ///< by a header or, for a row, by its first cell

  bool fits(std::size_t cells, std::size_t filled) const {
    return cells >= min_cells && filled <= columns.size();
  }
};

struct named_columns {
  std::vector<std::size_t> positions;
  bool exactly = false;  ///< by a name or a number, and not by a wildcard
};

std::vector<std::string> names_of(const layout& plan);
/// What one --select stands for.
named_columns find_columns(const layout& plan, const std::string& pattern);

/// Whether the text is a list as Python, NumPy, PyTorch, JSON, C or MATLAB write it.
bool starts_list(std::string_view text, const options& chosen);

/// Looks at a bounded start of the text and consumes what is above the data.
layout detect_layout(source& in, const options& chosen, journal& log);

}  // namespace sumscope::io::text
