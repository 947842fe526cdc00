// Numbers and type names as every front end writes and reads them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "number/format.hpp"

namespace sumscope {

std::string_view name_of(dtype type);

/// Takes `f32`, and the names that NumPy, PyTorch and C use for the same types.
std::optional<dtype> parse_dtype(std::string_view name);

/// The shortest decimal that reads back as `value` in `type`, or `inf`, `-inf` or `nan`. A 16-bit
/// value is written as the f32 that holds it: its own shortest form would show 1824 as 1820.
std::string shortest_text(double value, dtype type);

/// As printf's %a, with subnormals normalised: `0x1.8d3738p+2`.
std::string hex_text(double value);

/// A whole number written as `1000000`, `1_000_000`, `1e6`, `2.5e3` or `2^20`.
std::optional<std::uint64_t> parse_count(std::string_view text);

}  // namespace sumscope
