// For arrays whose bytes are worked out, as they are read, from those of stored ones.
#pragma once

#include "io/binary/piece_reader.hpp"

namespace sumscope::io {

/// An array of a compound type as the array of its parts, along one more dimension. Any other stays
/// as it is.
entry as_parts(entry e);

/// Gives the bytes that `next` returns, until it returns none. They must last until its next call.
byte_reader read_pieces(std::function<std::string_view()> next);

byte_reader read_region(const region& bytes);

/// The elements of `e`, which has a type, in C order and native byte order.
byte_reader read_elements(const entry& e, const std::string& label);

}  // namespace sumscope::io
