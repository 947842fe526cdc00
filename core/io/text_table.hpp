// Text whose cells are wanted as typed, as keys or to be compared, and not only as numbers.
#pragma once

#include "io/cell_sink.hpp"
#include "io/text_input.hpp"

namespace sumscope::io {

class text_table : public input {
 public:
  /// Empty unless the text is a table. Columns are numbered as they are here.
  virtual std::vector<std::string> column_names() const = 0;
  /// Those that `name` stands for, as it would in --select.
  virtual std::vector<std::size_t> columns_named(const std::string& name) const = 0;
  /// While the values are read, `to` gets the column's cells without their quotes and padding.
  virtual void send_cells(std::size_t column, cell_sink& to) = 0;
  /// Once a lone column has been read. They may be empty cells, or nothing.
  virtual std::uint64_t blank_lines_at_end() const = 0;
};

/// As `open_text`, but a table need not have any numbers.
std::unique_ptr<text_table> open_table(byte_reader read, std::optional<std::uint64_t> size,
                                       const request& wanted, progress& monitor);

}  // namespace sumscope::io
