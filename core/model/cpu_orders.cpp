#include "model/cpu_orders.hpp"

#include "model/permutation.hpp"
#include "model/races.hpp"
#include "number/pieces.hpp"

namespace sumscope {
namespace {

template <class Adder>
value_of<Adder> pairwise(Adder& a, std::uint64_t first, std::uint64_t n, std::uint64_t leaf) {
  if (n == 1) return a.leaf(first);
  if (n <= leaf) return sum_in_lanes(a, first, first + n, pairwise_lanes);
  const value_of<Adder> left = pairwise(a, first, n / 2, leaf);
  return a.add(left, pairwise(a, first + n / 2, n - n / 2, leaf));
}

template <class Adder>
value_of<Adder> piece(Adder& a, std::uint64_t n, std::uint32_t pieces, std::uint64_t index) {
  return chain(a, piece_start(n, pieces, index), piece_start(n, pieces, index + 1));
}

}  // namespace

model_ptr naive_model(arithmetic types) {
  return make_tree_model(types, [](auto& a, std::uint64_t n) { return chain(a, 0, n); });
}

model_ptr pairwise_model(arithmetic types, std::uint64_t leaf) {
  return make_tree_model(types, [=](auto& a, std::uint64_t n) { return pairwise(a, 0, n, leaf); });
}

model_ptr simd_model(arithmetic types, std::size_t lanes, std::size_t unroll,
                     std::uint64_t offset) {
  return make_tree_model(types, [=](auto& a, std::uint64_t n) {
    const std::uint64_t body = simd_head(n, offset, lanes);
    const std::uint64_t tail = n - (n - body) % lanes;
    const auto head = chain(a, 0, body);
    return chain_onto(a, a.add(head, sum_in_lanes(a, body, tail, lanes * unroll)), tail, n);
  });
}

model_ptr chained_pieces_model(arithmetic types, std::uint32_t pieces) {
  return make_tree_model(types, [=](auto& a, std::uint64_t n) {
    auto total = a.nothing();
    for (std::uint32_t i = 0; i < pieces && i < n; ++i)
      total = a.add(total, piece(a, n, pieces, i));
    return total;
  });
}

model_ptr racing_pieces_model(arithmetic types, std::uint32_t pieces, std::uint64_t run) {
  return make_race_model(types, run, atomics::ieee, [=](auto& a, std::uint64_t n) {
    std::vector<decltype(a.nothing())> sums(pieces);
    for (std::uint32_t i = 0; i < pieces; ++i) sums[i] = piece(a, n, pieces, i);
    return [&a, pieces, sums = std::move(sums)](std::uint64_t seed) {
      return join_racing<atomics::ieee>(a, a.nothing(), std::span(sums), [&](auto arrive) {
        for (const std::uint32_t i : arrival_order(pieces, seed)) arrive(i);
      });
    };
  });
}

model_ptr tree_of_pieces_model(arithmetic types, std::uint32_t pieces) {
  return make_tree_model(types, [=](auto& a, std::uint64_t n) {
    return join_neighbours(a, std::min<std::uint64_t>(pieces, n),
                           [&](std::uint64_t i) { return piece(a, n, pieces, i); });
  });
}

model_ptr fixed_model(arithmetic types) {
  return make_tree_model(types, [type = types.accumulate](auto& a, std::uint64_t n) {
    const std::uint64_t tile = fixed_tile_size(type);
    return join_neighbours(a, divide_up(n, tile), [&](std::uint64_t i) {
      return sum_in_lanes(a, i * tile, std::min(n, (i + 1) * tile), fixed_lanes(type));
    });
  });
}

}  // namespace sumscope
