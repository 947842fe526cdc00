#pragma once

#include <span>
#include <vector>

#include "io/text/column.hpp"

namespace sumscope::io::text {

/// The table reader's fast path: rows with a plain number for every column, one separator between
/// them and nothing else, as programs write them.
class bare_rows {
 public:
  /// A null column is one that is not read.
  bare_rows(const layout& plan, std::span<column* const> columns);

  /// Adds such rows to their columns, moves `at` past them and returns how many there were. A row
  /// that reaches `end` is left, since more of it may follow.
  std::uint64_t add(const char*& at, const char* end);

 private:
  struct field {
    column* out;
    char closer;
    std::string_view text = {};
    std::uint64_t bits = 0;
  };

  // Empty if the table cannot have such rows.
  std::vector<field> fields_;
};

}  // namespace sumscope::io::text
