#include "model/cpu_orders.hpp"
#include "model/library_parts.hpp"
#include "number/pieces.hpp"

namespace sumscope {
namespace {

template <class Adder>
using row_of = std::vector<value_of<Adder>>;

// Deals `rows` rows of `lanes` terms round robin to `unroll` accumulators and chains those. Rows
// past the last whole round go to the first accumulator, before or after that.
template <class Adder>
row_of<Adder> sum_rows(Adder& a, std::uint64_t first, std::uint64_t rows, std::size_t lanes,
                       std::size_t unroll, bool rest_comes_first) {
  const std::size_t width = lanes * unroll;
  const std::uint64_t rest = first + rows / unroll * width;
  row_of<Adder> sums(width, a.nothing());
  const auto add_terms = [&](std::uint64_t from, std::uint64_t to, std::size_t step) {
    for (std::uint64_t i = from; i < to; i += step) {
      for (std::size_t l = 0; l < step; ++l) sums[l] = a.add(sums[l], a.leaf(i + l));
    }
  };
  add_terms(first, rest, width);
  if (rest_comes_first) add_terms(rest, first + rows * lanes, lanes);
  for (std::size_t i = lanes; i < width; ++i) sums[i % lanes] = a.add(sums[i % lanes], sums[i]);
  if (!rest_comes_first) add_terms(rest, first + rows * lanes, lanes);
  sums.resize(lanes);
  return sums;
}

// Eigen folds a vector, except for two of AVX-512's, which end in a neighbour tree of four lanes.
template <class Adder>
value_of<Adder> reduce_vector(Adder& a, row_of<Adder> v, unsigned bits, bool has_dq) {
  const bool doubles = v.size() == 8;
  if (bits != 512 || (has_dq && !doubles) || v.size() > 16) return fold(a, std::span(v), v.size());
  for (std::size_t l = 0; l < 4; ++l) {
    v[l] = a.add(v[l], v[l + 4]);
    if (!doubles) v[l] = a.add(v[l], a.add(v[l + 8], v[l + 12]));
  }
  return pair_up(a, v.data(), 4);
}

template <class Adder>
value_of<Adder> tensor_tree(Adder& a, std::uint64_t first, std::uint64_t n, std::size_t lanes,
                            std::uint64_t origin, const tensor_setting& s) {
  if (s.halves && n > 1024 * lanes) {
    // The split is aligned in the whole array, where term 0 has the index `origin`.
    const std::uint64_t split = divide_up(origin + first + divide_up(n, 2), lanes) * lanes - origin;
    const value_of<Adder> left = tensor_tree(a, first, split - first, lanes, origin, s);
    return a.add(left, tensor_tree(a, split, first + n - split, lanes, origin, s));
  }
  row_of<Adder> sums = sum_rows(a, first, n / lanes, lanes, s.unroll, s.unroll == 2);
  const value_of<Adder> body = reduce_vector(a, std::move(sums), s.bits, true);
  return a.add(body, chain(a, first + n / lanes * lanes, first + n));
}

// Eigen's cost model: a thread must have 100,000 cycles of work after as many for starting.
std::uint64_t threads_used(std::uint64_t n, dtype type, std::size_t lanes, std::uint32_t most) {
  const double cycles =
      static_cast<double>(size_of(type)) * 11 / 64 + 10.0 / static_cast<double>(lanes);
  const double worth = (static_cast<double>(n) * cycles - 100'000) / 100'000 + 0.9;
  return static_cast<std::uint64_t>(std::clamp<double>(worth, 1, most));
}

}  // namespace

model_ptr eigen_model(arithmetic types, unsigned bits, std::uint64_t offset, bool has_dq,
                      slice_place place) {
  const std::size_t lanes = lanes_in(bits, types.accumulate);
  model_ptr sum = make_tree_model(bare(types), [=](auto& a, std::uint64_t n) {
    const std::uint64_t head = simd_head(n, offset + place.slice * n, lanes);
    const std::uint64_t rows = (n - head) / lanes;
    if (lanes == 1 || rows == 0 || place.strided()) return chain(a, 0, n);
    const auto body = reduce_vector(a, sum_rows(a, head, rows, lanes, 2, false), bits, has_dq);
    return chain_onto(a, chain_onto(a, body, 0, head), head + rows * lanes, n);
  });
  return finished(std::move(sum), types, mean_rule::divided);
}

model_ptr tensor_model(arithmetic types, tensor_setting setting) {
  const std::size_t lanes = lanes_in(setting.bits, types.accumulate);
  model_ptr sum = make_tree_model(bare(types), [=](auto& a, std::uint64_t n) {
    if (setting.copies_one && n == 1) return a.leaf(0);
    if (setting.chained) return chain_onto(a, a.zero(), 0, n);
    const auto tree = [&](std::uint64_t first, std::uint64_t length) {
      return tensor_tree(a, first, length, lanes, setting.place.slice * n, setting);
    };
    const std::uint64_t pieces =
        setting.place.alone() ? threads_used(n, types.accumulate, lanes, setting.threads) : 1;
    const std::uint64_t length = n / pieces;
    auto total = a.add(a.zero(), tree(pieces * length, n % pieces));
    for (std::uint64_t i = 0; i < pieces; ++i) total = a.add(total, tree(i * length, length));
    return total;
  });
  return finished(std::move(sum), types, mean_rule::divided);
}

}  // namespace sumscope
