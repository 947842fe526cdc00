#include <array>

#include "model/gpu_orders.hpp"
#include "model/library_parts.hpp"
#include "number/pieces.hpp"

namespace sumscope {

model_ptr plain_loop_model(arithmetic types) {
  return make_tree_model(types,
                         [](auto& a, std::uint64_t n) { return chain_onto(a, a.zero(), 0, n); });
}

model_ptr std_reduce_model(arithmetic types) {
  model_ptr sum = make_tree_model(bare(types), [](auto& a, std::uint64_t n) {
    auto total = a.zero();
    for (std::uint64_t i = 0; i + 4 <= n; i += 4) {
      std::array four{a.leaf(i), a.leaf(i + 1), a.leaf(i + 2), a.leaf(i + 3)};
      total = a.add(total, pair_up(a, four.data(), four.size()));
    }
    return chain_onto(a, total, n / 4 * 4, n);
  });
  return finished(std::move(sum), types, mean_rule::divided);
}

model_ptr fast_math_model(arithmetic types, unsigned bits) {
  const std::size_t lanes = lanes_in(bits, types.accumulate);
  model_ptr sum = make_tree_model(bare(types), [=](auto& a, std::uint64_t n) {
    std::vector<decltype(a.zero())> sums(lanes, a.nothing());
    std::uint64_t next = 0;
    const auto add_rows = [&] {
      for (; next + sums.size() <= n; next += sums.size()) {
        for (std::size_t l = 0; l < sums.size(); ++l) sums[l] = a.add(sums[l], a.leaf(next + l));
      }
    };
    add_rows();
    // The loop's epilogue is vectorised too, at half the width, if that is four lanes or more.
    if (const std::size_t half = lanes / 2; half >= 4) {
      for (std::size_t l = 0; l < half; ++l) sums[l] = a.add(sums[l], sums[l + half]);
      sums.resize(half);
      add_rows();
    }
    return chain_onto(a, a.add(a.zero(), fold(a, std::span(sums), sums.size())), next, n);
  });
  return finished(std::move(sum), types, mean_rule::divided);
}

model_ptr tensorflow_gpu_model(arithmetic types) {
  constexpr std::uint64_t block = 256;
  model_ptr sum = make_tree_model(bare(types), [=](auto& a, std::uint64_t n) {
    if (n == 0) return a.zero();
    const std::uint64_t blocks = n <= 4096 ? 1 : std::min(warp_size, divide_up(n, block));
    std::vector<decltype(a.zero())> threads(blocks * block, a.nothing());
    for (std::uint64_t row = 0; row < n; row += threads.size()) {
      const std::uint64_t count = std::min<std::uint64_t>(threads.size(), n - row);
      for (std::uint64_t t = 0; t < count; ++t) threads[t] = a.add(threads[t], a.leaf(row + t));
    }
    return join_neighbours(a, blocks, [&](std::uint64_t b) {
      auto total = a.nothing();
      for (std::uint64_t t = b * block; t < (b + 1) * block; t += warp_size) {
        total = a.add(total, pair_up(a, &threads[t], warp_size));
      }
      return total;
    });
  });
  return finished(std::move(sum), types, mean_rule::divided);
}

}  // namespace sumscope
