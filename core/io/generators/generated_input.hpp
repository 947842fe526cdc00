#pragma once

#include "io/share.hpp"

namespace sumscope::io {

/// The generator that `wanted.path` spells, as an input of one array, or a share of it.
std::unique_ptr<input> open_generator(const request& wanted, dtype type, progress& monitor,
                                      share mine = {});

}  // namespace sumscope::io
