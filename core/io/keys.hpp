// The key of each row of an input, for sums by key and for pairing rows.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sumscope::io {

struct key_column {
  std::string name;
  /// Whether every cell that is present is an integer, written as `std::to_string` would.
  bool integers = false;
  /// One for each key, as the input has it. Absent where the cell is empty or null.
  std::vector<std::optional<std::string>> cells;
};

/// Keys are numbered from 0 in sorted order, by the first column and then the next: integers by
/// value, text by its bytes, and an absent cell last. Every key has a row.
struct row_keys {
  std::vector<key_column> columns;
  std::span<const std::int64_t> numbers;  ///< one for each row
  std::shared_ptr<const void> owner;      ///< of `numbers`

  std::uint64_t count() const { return columns.front().cells.size(); }
};

}  // namespace sumscope::io
