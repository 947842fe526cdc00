#pragma once

#include "io/input.hpp"

namespace sumscope::io {

/// The generator that `wanted.path` spells, as an input of one array.
std::unique_ptr<input> open_generator(const request& wanted, dtype type, progress& monitor);

}  // namespace sumscope::io
