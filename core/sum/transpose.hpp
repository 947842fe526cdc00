#pragma once

#include <cstddef>
#include <cstdint>

namespace sumscope {

/// Neighbouring columns of a matrix that is stored by rows.
struct column_strip {
  const void* first;
  std::size_t element_bytes;  ///< 2, 4 or 8
  std::uint64_t rows;
  std::uint64_t columns;
  std::uint64_t stride;  ///< in elements, from one row to the next
};

/// Copies column k to consecutive elements at `to + k·pitch`. Reads nothing before the strip's
/// first element or after its last.
void transpose(const column_strip& from, std::byte* to, std::uint64_t pitch);

}  // namespace sumscope
