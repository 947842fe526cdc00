// The properties that every reader of arrays shares.
#pragma once

#include "io/binary/catalogue.hpp"

namespace sumscope::fuzz {

/// Over bytes on the heap, past whose end AddressSanitizer sees a read as it would not in a
/// mapping.
io::file file_of(std::string_view bytes, bool as_pipe = false);

/// Each array's name, type, shape and bits, in a text that is equal only if they are.
std::string loaded(io::input& source);
std::string streamed(io::input& source);

/// Reads all that is small in every way that a command does, and compares the ways.
void read_every_way(io::catalogue found);

}  // namespace sumscope::fuzz
