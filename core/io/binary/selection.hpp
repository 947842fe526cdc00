#pragma once

#include "io/binary/catalogue.hpp"

namespace sumscope::io {

/// Keeps the selected entries that can be summed. Naming one that cannot is an error; sweeping it
/// up with a wildcard, or with no --select, gets a note.
void keep_selected(catalogue& found, const std::vector<std::string>& patterns);

}  // namespace sumscope::io
