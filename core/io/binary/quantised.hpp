// Codes that stand for other numbers. A sum takes those numbers, or is refused.
#pragma once

#include "io/binary/catalogue.hpp"

namespace sumscope::io {

/// PyTorch's quint4x2 and quint2x4 as one u8 for each code. `packed` has the tensor's shape.
entry unpacked_codes(entry packed, unsigned bits, const std::string& label);

/// (code − zero point) × scale in f32, as PyTorch's `dequantize` gives it. The two factors have one
/// element, or one for each index along `axis`. Nothing if they do not fit the codes.
std::optional<entry> dequantised(const entry& codes, const entry& scale, const entry& zero_point,
                                 std::optional<std::uint64_t> axis, const std::string& label);

/// Keeps sums from the codes of a model that holds their scales in other tensors, among `entries`
/// or `names`. Each library combines the two in its own way.
void refuse_scaled_codes(std::vector<entry>& entries, std::vector<std::string> names = {});

}  // namespace sumscope::io
