// Giving back the memory of a mapped file, for those who hold only an array's `owner`.
#pragma once

#include <memory>

#include "number/values.hpp"

namespace sumscope::io {

bool is_mapped_file(const std::shared_ptr<const void>& owner);

/// `region::done_with`, where `owner` is a mapped file that holds `part`. Otherwise nothing.
void done_with(const std::shared_ptr<const void>& owner, values part);

}  // namespace sumscope::io
