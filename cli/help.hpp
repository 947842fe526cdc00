// The text of --help. CLI11's own changes with its version, and newer ones rewrap the examples.
#pragma once

#include "parser.hpp"

namespace sumscope::cli {

std::string help_of(const program& about, std::span<const command> commands);
std::string help_of(const program& about, const command& chosen);

}  // namespace sumscope::cli
