// Cells of text end to end. Each is a u32, which is 0 for an absent one and otherwise 1 more than
// its length, and then its bytes.
#pragma once

#include <cstdint>
#include <string>

#include "base/error.hpp"
#include "io/cell_sink.hpp"

namespace sumscope::io {

inline void store_cell(std::string& out, table_cell cell) {
  if (cell && cell->size() >= UINT32_MAX) throw error("a cell is over the limit of 4 GiB");
  const std::uint32_t mark = cell ? static_cast<std::uint32_t>(cell->size()) + 1 : 0;
  out.append(reinterpret_cast<const char*>(&mark), sizeof mark);
  if (cell) out += *cell;
}

/// Takes a cell from the start of `in`.
inline table_cell take_cell(std::string_view& in) {
  std::uint32_t mark = 0;
  in.remove_prefix(in.copy(reinterpret_cast<char*>(&mark), sizeof mark));
  if (mark == 0) return std::nullopt;
  const std::string_view cell = in.substr(0, mark - 1);
  in.remove_prefix(cell.size());
  return cell;
}

}  // namespace sumscope::io
