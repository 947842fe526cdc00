#pragma once

#include <span>

#include "io/input.hpp"

namespace sumscope::io {

/// Fills as much of the buffer as it can and returns the number of bytes; 0 is the end.
using byte_reader = std::function<std::size_t(std::span<char>)>;

/// Reads columns of numbers from text, in one pass over `read`. `size` is the number of bytes where
/// that is known, for progress. `wanted.convert` is left to the caller.
std::unique_ptr<input> open_text(byte_reader read, std::optional<std::uint64_t> size,
                                 const request& wanted, progress& monitor);

}  // namespace sumscope::io
