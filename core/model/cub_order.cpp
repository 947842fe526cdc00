#include "model/cub_order.hpp"

#include <string>

#include "model/gpu_orders.hpp"
#include "model/trees.hpp"
#include "number/pieces.hpp"

namespace sumscope {
namespace {

constexpr std::size_t max_items = 16;

// One launch of CUB's kernel.
struct pass {
  cub_tuning tuning;
  bool chained;
  bool aligned;
  std::uint64_t count;
  std::uint64_t grid;

  std::uint64_t tile() const { return std::uint64_t{tuning.threads} * tuning.items; }
};

template <class Adder, class Term>
void add_whole_tile(Adder& a, const pass& p, std::uint64_t start, std::span<value_of<Adder>> sums,
                    Term term) {
  const std::size_t run = p.aligned ? p.tuning.vector : 1;
  const std::size_t items = p.tuning.items;
  std::array<std::size_t, max_items> place{};
  for (std::size_t k = 0; k < items; ++k) place[k] = k / run * sums.size() * run + k % run;

  // A block's first tile has no sum so far, which shifts every leaf of the tree.
  const std::size_t first_leaf = start < p.grid * p.tile() ? 1 : 0;
  std::array<value_of<Adder>, max_items + 1> leaves{};
  for (std::size_t t = 0; t < sums.size(); ++t) {
    const std::uint64_t own = start + t * run;
    if (p.chained) {
      for (std::size_t k = 0; k < items; ++k) sums[t] = a.add(sums[t], term(own + place[k]));
    } else {
      leaves[0] = sums[t];
      for (std::size_t k = 0; k < max_items; ++k) leaves[k + 1] = term(own + place[k]);
      sums[t] = first_leaf == 1 ? pair_up(a, &leaves[1], max_items)
                                : pair_up(a, leaves.data(), max_items + 1);
    }
    // Over the data, as opposed to the blocks' sums, every thread's tree has the same height.
    if constexpr (std::is_same_v<Adder, height_adder>) {
      if (p.grid > 1) return std::fill(sums.begin(), sums.end(), sums[0]);
    }
  }
}

template <class Adder, class Term>
value_of<Adder> block_sum(Adder& a, const pass& p, std::uint64_t block, Term term) {
  std::uint64_t start = block * p.tile();
  std::vector<value_of<Adder>> sums(std::min<std::uint64_t>(p.tuning.threads, p.count - start),
                                    a.nothing());
  for (; start + p.tile() <= p.count; start += p.grid * p.tile()) {
    add_whole_tile(a, p, start, std::span(sums), term);
  }
  for (std::uint64_t i = start; i < p.count; ++i) {
    value_of<Adder>& sum = sums[(i - start) % p.tuning.threads];
    sum = a.add(sum, term(i));
  }
  value_of<Adder> total = a.nothing();
  for (std::size_t first = 0; first < sums.size(); first += warp_size) {
    total = a.add(total, pair_up(a, &sums[first], std::min(warp_size, sums.size() - first)));
  }
  return total;
}

bool is_aligned(const cub_setting& setting, dtype storage, unsigned vector) {
  // From 3.2 the test is of the vector's alignment, which stops at 16 bytes, and not of its size.
  std::uint64_t bytes = vector * size_of(storage);
  if (setting.version >= "3.2") bytes = std::min<std::uint64_t>(bytes, 16);
  return setting.offset * size_of(storage) % bytes == 0;
}

}  // namespace

const cub_architecture* find_cub_architecture(std::string_view name) {
  for (const cub_architecture& arch : cub_architectures) {
    if (name == arch.name || name == std::to_string(arch.number)) return &arch;
  }
  return nullptr;
}

cub_tuning tuning_of_cub(unsigned architecture, dtype accumulator, std::uint64_t count) {
  const bool doubles = accumulator == dtype::f64;
  if (architecture >= 100) {
    const bool short_count = count >> 32 == 0;
    if (doubles) return short_count ? cub_tuning{640, 8, 1} : cub_tuning{512, 7, 1};
    if (short_count) return {512, 16, 2};
  }
  return {256, doubles ? 8U : 16U, 4};
}

std::uint64_t largest_cub_grid(const cub_setting& setting, dtype accumulator, std::uint64_t count) {
  const unsigned threads = tuning_of_cub(setting.arch.number, accumulator, count).threads;
  const unsigned blocks = setting.blocks[count >> 32 == 0 ? 0 : 1];
  return std::uint64_t{5} * setting.sms *
         (blocks != 0 ? blocks : setting.arch.threads_per_sm / threads);
}

model_ptr cub_model(arithmetic types, dtype storage, cub_setting setting) {
  return make_tree_model(types, [=](auto& a, std::uint64_t n) {
    if (n == 0) return a.zero();
    const cub_tuning tuning = tuning_of_cub(setting.arch.number, types.accumulate, n);
    pass first{tuning, types.accumulate == dtype::f64, is_aligned(setting, storage, tuning.vector),
               n, 1};
    first.grid =
        std::min(divide_up(n, first.tile()), largest_cub_grid(setting, types.accumulate, n));
    std::vector<decltype(a.zero())> sums(first.grid);
    for (std::uint64_t b = 0; b < first.grid; ++b) {
      sums[b] = block_sum(a, first, b, [&](std::uint64_t i) { return a.leaf(i); });
    }
    const pass second{tuning, first.chained, true, first.grid, 1};
    return a.add(a.zero(), block_sum(a, second, 0, [&](std::uint64_t i) { return sums[i]; }));
  });
}

}  // namespace sumscope
