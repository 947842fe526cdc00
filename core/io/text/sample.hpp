// The start of the text cut into rows, and the decisions made from it.
#pragma once

#include <span>

#include "io/text/layout.hpp"
#include "io/text/spelling.hpp"

namespace sumscope::io::text {

struct sample_cell {
  std::string_view text;
  content kind = content::missing;
  bool has_unit = false;
  bool quoted = false;
};

/// A line that is not blank, a rule or a comment.
struct sample_row {
  std::uint64_t line = 0;
  std::string_view text;
  std::vector<sample_cell> cells;
  std::size_t filled = 0;   ///< the cells up to the last that is not missing
  std::size_t numbers = 0;  ///< how many cells are numbers
  std::size_t others = 0;   ///< how many are neither numbers nor missing
  bool after_blank = false;
  bool marked = false;       ///< it starts as a comment does
  std::string_view comment;  ///< the nearest comment with words since the row before

  /// An empty cell beyond the end of the row.
  sample_cell operator[](std::size_t i) const {
    return i < cells.size() ? cells[i] : sample_cell{};
  }
};

struct sample {
  char delimiter = none;
  std::vector<sample_row> rows;
  std::size_t bytes = 0;   ///< of the sample text, up to where `rows` end
  bool whole = true;       ///< whether that is all of it
  std::size_t width = 0;   ///< the cells in each of the longest run of like rows with digits
  std::size_t filled = 0;  ///< how many of them are ever used

  bool fits(const sample_row& row) const {
    return row.filled <= width && row.cells.size() >= filled;
  }
};

/// `text` is whole lines from `line` on, and a line end follows it in memory. Unless `delimiter` is
/// given, takes the one that explains the text best, and fails where the text is ambiguous.
sample cut_sample(std::string_view text, std::uint64_t line, char delimiter, const options& chosen,
                  journal& log);

/// The comment above `row`, cut into cells as if it were none.
sample_row cut_comment(const sample_row& row, char delimiter, const options& chosen);

struct table_start {
  std::size_t first = 0;              ///< the first row of data
  std::optional<std::size_t> header;  ///< its row, unless it is a comment or there is none
  std::vector<sample_cell> names;
};

table_start find_start(const sample& table, const options& chosen, journal& log);

}  // namespace sumscope::io::text
