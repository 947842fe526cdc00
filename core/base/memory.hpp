#pragma once

#include <cstdint>

#include "number/format.hpp"

namespace sumscope {

/// Throws `error` unless there is memory for `count` more values, on the machine and in this
/// process's control groups. Linux grants an allocation that it cannot back, and kills the process
/// when the pages are touched, so a large buffer must ask here first.
void require_memory(dtype type, std::uint64_t count);

}  // namespace sumscope
