// The types that numbers are stored in, of which four can be summed as they are.
#pragma once

#include <string_view>

#include "number/format.hpp"

namespace sumscope::io {

enum class stored_type : std::uint8_t {
  f16,  // The first four are numbered as in `dtype`.
  bf16,
  f32,
  f64,
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f8e4m3,
  f8e4m3fnuz,
  f8e5m2,
  f8e5m2fnuz,
  f8e8m0,
  f4e2m1,       ///< two to a byte, the first in the low half
  f80,          ///< x87 extended precision, padded to 16 bytes
  f128,         ///< IEEE binary128
  long_double,  ///< 16 bytes of unstated layout: read as f80 while the values bear that out
};

struct element_type {
  std::string_view name;
  std::string_view library_name;  ///< as NumPy, ml_dtypes or PyTorch call it
  unsigned bits;
  stored_type id;
  dtype widened;  ///< the type that it is handed out as
  bool may_round = false;

  /// `count` elements must fill whole bytes.
  std::uint64_t bytes_of(std::uint64_t count) const {
    return bits < 8 ? count / (8 / bits) : count * (bits / 8);
  }
  std::uint64_t count_in(std::uint64_t bytes) const {
    return bits < 8 ? bytes * (8 / bits) : bytes / (bits / 8);
  }
  /// Counts bool as one.
  bool is_integer() const { return id >= stored_type::boolean && id <= stored_type::u64; }
  bool is(dtype type) const { return id == static_cast<stored_type>(type); }
};

const element_type& element_type_of(stored_type id);

inline const element_type& element_type_of(dtype type) {
  return element_type_of(static_cast<stored_type>(type));
}

/// Null if no type has this name or library name.
const element_type* find_element_type(std::string_view name);

/// The type that --dtype names, or null if it is not given. Throws `error` for an unknown name.
const element_type* parse_declared_type(std::string_view name);

}  // namespace sumscope::io
