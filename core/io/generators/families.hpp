// The families of generated data. Their bits are frozen; docs/input.md defines them.
#pragma once

#include <array>
#include <functional>

#include "io/generators/parameters.hpp"

namespace sumscope::io {

/// Values are made a block at a time, as doubles that are then rounded once to the wanted type.
inline constexpr std::size_t block_length = 256;
using value_block = std::array<double, block_length>;

/// Makes the block that starts at index `first`, a multiple of `block_length`. What lies past the
/// end of the data is unspecified.
using block_maker = std::function<void(std::uint64_t first, value_block& out)>;

block_maker make_uniform(parameters& given);
block_maker make_normal(parameters& given);
block_maker make_constant(parameters& given);
block_maker make_wide(parameters& given);
block_maker make_sparse(parameters& given);
block_maker make_alternating(parameters& given);
block_maker make_ramp(parameters& given);
block_maker make_ill_conditioned(parameters& given);

}  // namespace sumscope::io
