// From an entry's order of elements and of bytes to C order and the machine's.
#pragma once

#include "io/binary/catalogue.hpp"

namespace sumscope::io {

/// Whether the elements follow each other in C order with no gaps.
bool is_packed(const entry& e);

/// Turns a shape and strides that count bytes of two 4-bit elements, as PyTorch's do, into a shape
/// that counts elements. False if the bytes are not packed.
bool unpair(entry& e);

/// Copies `count` elements of an entry that is not packed, from index `first` in C order on.
void gather(const entry& e, const region& source, std::uint64_t first, std::uint64_t count,
            char* out);

/// Whether a stored element is the value as it stands.
inline bool is_native(const entry& e) { return !e.big_endian && !e.negated; }

/// Puts right the byte order and the sign of a copy of `count` elements of `e`.
void make_native(const entry& e, char* elements, std::size_t count);

}  // namespace sumscope::io
