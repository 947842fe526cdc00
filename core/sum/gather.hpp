#pragma once

#include <functional>
#include <optional>

#include "number/values.hpp"

namespace sumscope {

/// Calls `use(slice, values)` for slices first, ..., last − 1 in turn, each as consecutive values
/// that are valid during the call. Strided slices are copied, several at a time. With `offset`,
/// each starts that many elements (modulo 64 bytes) past a 64-byte boundary.
void for_each_slice(const slices& x, std::uint64_t first, std::uint64_t last,
                    const std::function<void(std::uint64_t, values)>& use,
                    std::optional<std::uint64_t> offset = std::nullopt);

}  // namespace sumscope
