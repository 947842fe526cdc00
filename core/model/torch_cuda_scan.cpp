// Each scan hands `out` the prefixes from `out.first` on, and makes no addition that those do not
// need. Asked for the last alone, it is therefore a plain tree.
#include <array>
#include <bit>

#include "base/philox.hpp"
#include "model/library_parts.hpp"
#include "model/torch_cuda.hpp"
#include "number/pieces.hpp"

namespace sumscope {
namespace {

template <class Adder>
struct prefixes {
  std::uint64_t first;
  std::span<value_of<Adder>> found;

  void put(std::uint64_t i, const value_of<Adder>& prefix) const {
    if (i >= first) found[i - first] = prefix;
  }
};

template <class Adder>
void scan_column(Adder& a, std::uint64_t n, prefixes<Adder> out) {
  value_of<Adder> total = a.zero();
  for (std::uint64_t i = 0; i < n; ++i) out.put(i, total = a.add(total, a.leaf(i)));
}

int log_of_chunk(std::uint64_t rows, std::uint64_t n) {
  const auto log_up = [](std::uint64_t x) { return 64 - std::countl_zero(x - 1); };
  const int balance = 9 + log_up(n) - log_up(rows);
  // PyTorch computes this without a sign, so very many short rows get the longest chunk.
  return 1 + (balance < 0 ? 9 : std::clamp(balance / 2, 4, 9));
}

// Sklansky's scan of each chunk, in which every prefix is a neighbour tree. The total so far joins
// the chunk's first term.
template <class Adder>
void scan_row(Adder& a, std::uint64_t n, int log_chunk, prefixes<Adder> out) {
  std::array<value_of<Adder>, 11> trees{};  // the latest whole one of each height
  trees[log_chunk] = a.zero();
  for (std::uint64_t i = 0; i < n; ++i) {
    const std::uint64_t place = i % (std::uint64_t{1} << log_chunk);
    value_of<Adder> sum = place == 0 ? a.add(trees[log_chunk], a.leaf(i)) : a.leaf(i);
    int height = 0;
    for (; (place >> height & 1) != 0; ++height) sum = a.add(trees[height], sum);
    trees[height] = sum;
    if (i < out.first) continue;
    for (; place >> height != 0; ++height) {
      if ((place >> height & 1) != 0) sum = a.add(trees[height], sum);
    }
    out.put(i, sum);
  }
}

struct tiling {
  std::size_t threads;
  std::size_t items;  // for each thread
  bool trees;

  std::uint64_t size() const { return threads * items; }
};

// CUB does not know PyTorch's operator for addition, so it uses none of its tuned shapes.
tiling racing_tiles(dtype type) { return {128, 60 / size_of(type), false}; }

tiling deterministic_tiles(dtype type, bool trees) {
  return {type == dtype::f64 ? 256U : 512U, 16, trees && type != dtype::f64};
}

template <class Adder>
value_of<Adder> thread_sum(Adder& a, tiling shape, std::uint64_t first, std::uint64_t step) {
  if (!shape.trees) return chain(a, first, first + shape.items * step, step);
  return join_neighbours(a, shape.items, [&](std::uint64_t k) { return a.leaf(first + k * step); });
}

// CUB's BlockReduce.
template <class Adder, class Thread>
value_of<Adder> reduce_block(Adder& a, std::size_t threads, Thread thread) {
  value_of<Adder> total = a.nothing();
  for (std::size_t first = 0; first < threads; first += warp_size) {
    total = a.add(total, join_neighbours(a, std::min(warp_size, threads - first),
                                         [&](std::uint64_t k) { return thread(first + k); }));
  }
  return total;
}

// CUB's BlockScan of the tile that starts at `start`.
template <class Adder>
class scanned_tile {
 public:
  using value = value_of<Adder>;

  scanned_tile(Adder& a, tiling shape, std::uint64_t start)
      : a_(a), shape_(shape), start_(start), warps_{a.nothing()} {}

  value total() { return warps_before(shape_.threads / warp_size); }

  void put_prefixes(const value& before, std::uint64_t n, prefixes<Adder> out) {
    const std::uint64_t last = std::min(n, start_ + shape_.size());
    std::size_t thread = (std::max(out.first, start_) - start_) / shape_.items;
    for (std::uint64_t i = start_ + thread * shape_.items; i < last; ++thread) {
      const value warps = warps_before(thread / warp_size);
      value sum = a_.add(before, a_.add(warps, lanes_before(thread, thread % warp_size)));
      for (const std::uint64_t end = std::min(last, i + shape_.items); i < end; ++i) {
        out.put(i, sum = a_.add(sum, a_.leaf(i)));
      }
    }
  }

 private:
  // A warp's scan doubles its reach at each step, which makes a neighbour tree from the right.
  value lanes_before(std::size_t thread, std::size_t count) {
    while (threads_.size() < thread) {
      threads_.push_back(thread_sum(a_, shape_, start_ + threads_.size() * shape_.items, 1));
    }
    return join_neighbours(a_, count, [&](std::uint64_t k) { return threads_[thread - 1 - k]; });
  }

  value warps_before(std::size_t warp) {
    while (warps_.size() <= warp) {
      warps_.push_back(a_.add(warps_.back(), lanes_before(warps_.size() * warp_size, warp_size)));
    }
    return warps_[warp];
  }

  Adder& a_;
  tiling shape_;
  std::uint64_t start_;
  std::vector<value> threads_;
  std::vector<value> warps_;  // the chain of the warps before each
};

// Each tile adds the totals of those before it, nearest first and a warp's worth at a time, until
// it meets one that has finished and can give its whole prefix.
template <class Adder>
void scan_racing(Adder& a, std::uint64_t n, tiling shape, const look_back& race,
                 prefixes<Adder> out) {
  const std::uint64_t tiles = divide_up(n, shape.size());
  const std::uint64_t first_wanted = out.first / shape.size();
  std::vector<std::uint64_t> reach(tiles);  // 0 where the tile's prefix is not needed
  for (std::uint64_t t = tiles - 1; t > 0; --t) {
    if (t < first_wanted && reach[t] == 0) continue;
    // No outcome is taller than the one in which each tile waits for the last.
    reach[t] = std::is_same_v<Adder, height_adder> ? 1 : race(t);
    if (reach[t] < t) reach[t - reach[t]] = 1;
  }
  std::vector<value_of<Adder>> totals;
  std::vector<value_of<Adder>> before(tiles, a.nothing());
  for (std::uint64_t t = 0; t < tiles; ++t) {
    for (std::uint64_t back = 0; back < reach[t]; back += warp_size) {
      const auto published = [&](std::uint64_t k) {
        const std::uint64_t other = t - 1 - back - k;
        return other == t - reach[t] ? a.add(before[other], totals[other]) : totals[other];
      };
      const std::uint64_t count = std::min<std::uint64_t>(warp_size, reach[t] - back);
      before[t] = a.add(join_neighbours(a, count, published), before[t]);
    }
    scanned_tile tile(a, shape, t * shape.size());
    if (t >= first_wanted) tile.put_prefixes(before[t], n, out);
    if (t + 1 < tiles) totals.push_back(tile.total());
  }
}

// One kernel sums each block's share. In a second, each block sums the sums before it, and then
// scans its tiles in turn.
template <class Adder>
void scan_in_two_passes(Adder& a, std::uint64_t n, tiling shape, std::uint64_t share,
                        prefixes<Adder> out) {
  std::vector<value_of<Adder>> sums;
  const auto sum_for_thread = [&](std::uint64_t thread) {
    value_of<Adder> sum = sums[thread];
    while ((thread += shape.threads) < sums.size()) sum = a.add(sum, sums[thread]);
    return sum;
  };
  for (std::uint64_t first = 0; first < n; first += share) {
    const std::uint64_t last = std::min(n, first + share);
    if (out.first < last) {
      value_of<Adder> before =
          a.add(a.zero(), reduce_block(a, std::min(sums.size(), shape.threads), sum_for_thread));
      for (std::uint64_t start = first; start < last; start += shape.size()) {
        scanned_tile tile(a, shape, start);
        if (out.first < start + shape.size()) tile.put_prefixes(before, n, out);
        if (start + shape.size() < last) before = a.add(before, tile.total());
      }
    }
    if (last == n) break;
    value_of<Adder> sum = a.zero();
    for (std::uint64_t start = first; start < last; start += shape.size()) {
      sum = a.add(sum, reduce_block(a, shape.threads, [&](std::uint64_t thread) {
                    return thread_sum(a, shape, start + thread, shape.threads);
                  }));
    }
    sums.push_back(sum);
  }
}

template <class Adder>
void scan_slice(Adder& a, std::uint64_t n, dtype type, const torch_scan_setting& s,
                slice_place place, prefixes<Adder> out) {
  if (n == 0) return;
  if (place.strided()) return scan_column(a, n, out);
  if (!place.alone()) return scan_row(a, n, log_of_chunk(place.outer, n), out);
  if (s.race) return scan_racing(a, n, racing_tiles(type), s.race, out);
  scan_in_two_passes(a, n, deterministic_tiles(type, s.trees_in_threads),
                     torch_scan_share(type, n, s.sms), out);
}

// Reads one slice of an array in place.
struct strided_adder : rounding_adder {
  std::uint64_t start;
  std::uint64_t step;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): orders take adders by type.
  value leaf(std::uint64_t i) const { return x[start + i * step]; }
};

}  // namespace

look_back simulated_look_back(std::uint64_t run) {
  // Far enough to need a second window, and near enough that a T4 holds all those tiles at once.
  constexpr std::uint64_t farthest = 64;
  return [=](std::uint64_t t) {
    return 1 + philox(run, t, 0x5ca9'0000'0000'0000)[0] % std::min(t, farthest);
  };
}

// The third tile may look past the second, but then adds the same two totals.
bool torch_scan_can_race(dtype type, std::uint64_t n) { return n > 3 * racing_tiles(type).size(); }

std::uint64_t torch_scan_share(dtype type, std::uint64_t n, std::uint32_t sms) {
  const std::uint64_t tile = deterministic_tiles(type, false).size();
  return divide_up(divide_up(n, tile), sms) * tile;
}

std::vector<double> torch_cuda_cumsum(const slices& x, const torch_scan_setting& setting) {
  std::vector<double> all(x.all.count);
  std::vector<double> line(x.length);
  for (std::uint64_t slice = 0; slice < x.count(); ++slice) {
    strided_adder a{{x.all, x.all.type}, x.start(slice), x.inner};
    scan_slice(a, x.length, x.all.type, setting, {x.outer, x.inner, slice}, {0, line});
    for (std::uint64_t i = 0; i < x.length; ++i) all[a.start + i * a.step] = line[i];
  }
  return all;
}

model_ptr torch_cuda_cumsum_model(arithmetic types, torch_scan_setting setting, slice_place place) {
  return make_tree_model(types, [=, s = std::move(setting)](auto& a, std::uint64_t n) {
    auto last = a.zero();
    scan_slice(a, n, types.accumulate, s, place, {n - 1, {&last, 1}});
    return last;
  });
}

}  // namespace sumscope
