#include <array>

#include "model/library_parts.hpp"

namespace sumscope {
namespace {

constexpr std::uint64_t numpy_lanes = 8;
constexpr std::uint64_t longest_leaf = 128;
constexpr std::uint64_t buffer_length = 8192;

template <class Adder>
value_of<Adder> pairwise(Adder& a, std::uint64_t first, std::uint64_t n) {
  if (n < numpy_lanes) return chain(a, first, first + n);
  if (n > longest_leaf) {
    const std::uint64_t half = n / 2 / numpy_lanes * numpy_lanes;
    const value_of<Adder> left = pairwise(a, first, half);
    return a.add(left, pairwise(a, first + half, n - half));
  }
  const std::uint64_t tail = first + n / numpy_lanes * numpy_lanes;
  std::array<value_of<Adder>, numpy_lanes> sums{};
  for (std::uint64_t l = 0; l < numpy_lanes; ++l) sums[l] = a.leaf(first + l);
  add_rows(a, std::span<value_of<Adder>>(sums), first + numpy_lanes, tail, numpy_lanes);
  return chain_onto(a, pair_up(a, sums.data(), numpy_lanes), tail, first + n);
}

}  // namespace

model_ptr numpy_model(arithmetic types, numpy_setting setting) {
  model_ptr sum = make_tree_model(bare(types), [=](auto& a, std::uint64_t n) {
    auto total = setting.from_zero ? a.zero() : a.nothing();
    if (setting.chained) return chain_onto(a, total, 0, n);
    const std::uint64_t piece = setting.buffered ? buffer_length : n;
    for (std::uint64_t first = 0; first < n; first += piece) {
      if (setting.total_type) total = stored_as(a, total, *setting.total_type);
      total = a.add(total, pairwise(a, first, std::min(piece, n - first)));
    }
    return total;
  });
  // An array of f16 means is divided in f32; a single one, and any other type, in f64.
  const bool through_f32 = setting.several_means && types.round_to == dtype::f16;
  return finished(std::move(sum), types, through_f32 ? mean_rule::divided : mean_rule::rounded_once,
                  setting.total_type ? bound_rule::stepwise : bound_rule::height);
}

}  // namespace sumscope
