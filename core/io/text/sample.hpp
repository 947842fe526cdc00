// The start of the text cut into rows with one delimiter, and the decisions made from it.
#pragma once

#include "io/text/layout.hpp"
#include "io/text/spelling.hpp"

namespace sumscope::io::text {

inline constexpr std::size_t most_columns = limits::text_columns.most;

struct sample_cell {
  std::string_view text;
  content kind = content::marker;
  bool has_unit = false;
  bool quoted = false;
};

/// A line that is neither blank nor a comment.
struct sample_row {
  std::uint64_t line = 0;
  std::string_view text;
  std::vector<sample_cell> cells;
  std::size_t filled = 0;   ///< the cells up to the last that is not a marker
  std::size_t numbers = 0;  ///< how many cells are numbers
  bool after_blank = false;
  std::string_view comment;  ///< the nearest comment line with words since the row before

  /// An empty cell beyond the end of the row.
  sample_cell operator[](std::size_t i) const {
    return i < cells.size() ? cells[i] : sample_cell{};
  }
};

/// The text to decide from: whole lines, of which the last has no line end but is followed by one
/// in memory.
struct sample_text {
  std::string_view text;
  std::uint64_t line = 1;
  marks given;
};

struct sample {
  char delimiter = none;
  marks given;
  std::vector<sample_row> rows;
  bool whole = true;        ///< whether `rows` reach the end of the sample text
  std::size_t width = 0;    ///< the usual number of cells in a row with numbers; 0 if there is none
  std::size_t filled = 0;   ///< how many of them are ever used
  std::size_t support = 0;  ///< how much speaks for that width

  bool fits(const sample_row& row) const {
    return row.filled <= width && row.cells.size() >= filled;
  }
  /// The first row of the usual width with a number; the number of rows if there is none.
  std::size_t first_usual_row() const;
};

sample cut_sample(const sample_text& start, char delimiter);

/// A comment line cut into cells as if it were none.
sample_row cut_comment(std::string_view comment, const sample& table);

/// Whether a line holds only numbers, whatever separates them.
bool is_line_of_numbers(std::string_view line);

/// Cuts with the delimiter that explains the text best. Fails where two do.
sample choose_delimiter(const sample_text& start, journal& log);

/// Fails if `text` is separated by ", " and also has commas inside numbers, as "1,5, 2,5" has.
void check_comma_spacing(std::string_view text, place where, const journal& log);

struct table_start {
  std::size_t first = 0;              ///< the first row of data
  std::optional<std::size_t> header;  ///< its row, unless it is a comment or there is none
  std::vector<sample_cell> names;
};

table_start find_start(const sample& table, const options& chosen, journal& log);

/// What a column holds in the rows from `first` on.
column_plan profile_column(const sample& table, std::size_t first, std::size_t column);

/// Settles the decimal mark of each column, from its own cells or else from those of the others.
/// A vector has one plan for all its cells.
void settle_marks(const sample& table, std::size_t first, layout& plan, journal& log);

}  // namespace sumscope::io::text
