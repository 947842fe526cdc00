#pragma once

#include "io/input.hpp"

namespace sumscope::io {

/// The arrays in a binary file that can be summed, without reading their values. Empty for text and
/// generators, whose arrays are known only by reading them. The path must not be a pipe.
std::vector<std::string> array_names(const request& wanted, progress& monitor = progress::none());

}  // namespace sumscope::io
