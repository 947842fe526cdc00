// A gap holds the place of a missing value in an array. It is a NaN with a payload of its own, so
// it survives copying and transposing, and code that overlooks it gives NaN, never a wrong number.
// It means nothing unless `description::has_gaps` is set.
#pragma once

#include "number/format.hpp"

namespace sumscope::io {

/// No other NaN in an array with gaps may have these bits.
constexpr std::uint64_t gap_bits(dtype type) { return format_of(type).nan() | 0x15; }

template <element T>
bool is_gap(T value) {
  return bits_of(value) == gap_bits(dtype_of<T>);
}

}  // namespace sumscope::io
