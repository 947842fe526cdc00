// The plain orders of CPUs and clusters. Each is a tree of additions in the accumulator type, so
// its bound is `tree_bound` at the tree's height, and infinities and NaNs propagate as IEEE 754 has
// it. Only −0s give −0.
#pragma once

#include "model/model.hpp"

namespace sumscope {

/// Left to right.
model_ptr naive_model(arithmetic types);

/// A pairwise leaf is summed in this many lanes, so that it vectorises at any width.
inline constexpr std::size_t pairwise_lanes = 16;

/// More than `leaf` terms are split at floor(n/2), and the two sums added.
model_ptr pairwise_model(arithmetic types, std::uint64_t leaf);

/// The terms before the first address that is a multiple of a whole vector of `lanes` elements.
constexpr std::uint64_t simd_head(std::uint64_t n, std::uint64_t offset, std::size_t lanes) {
  return std::min<std::uint64_t>(n, (lanes - offset % lanes) % lanes);
}

/// A vector loop that peels for alignment. The head is chained; the whole vectors after it go round
/// robin to `unroll` vector accumulators, whose lanes are folded and added to the head; the tail is
/// chained onto that.
model_ptr simd_model(arithmetic types, std::size_t lanes, std::size_t unroll, std::uint64_t offset);

/// The terms are cut as `piece_start` says, each piece is chained, and the pieces are chained in
/// order: threads joined one by one, or a ring all-reduce.
model_ptr chained_pieces_model(arithmetic types, std::uint32_t pieces);

/// The same pieces, chained in an order of arrival drawn from the seed `run`.
model_ptr racing_pieces_model(arithmetic types, std::uint32_t pieces, std::uint64_t run);

/// The same pieces, joined in a neighbour tree.
model_ptr tree_of_pieces_model(arithmetic types, std::uint32_t pieces);

/// Tiles summed in lanes, joined in a neighbour tree: see number/fixed_order.hpp.
model_ptr fixed_model(arithmetic types);

}  // namespace sumscope
