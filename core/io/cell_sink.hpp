#pragma once

#include <optional>
#include <string_view>

namespace sumscope::io {

/// One row of one column. Absent where that is empty or null.
using table_cell = std::optional<std::string_view>;

/// Takes the cells of a column, one for each row. They are valid during the call only.
class cell_sink {
 public:
  virtual ~cell_sink() = default;
  virtual void add(table_cell cell) = 0;
};

}  // namespace sumscope::io
