#include "model/gpu_orders.hpp"

#include <numeric>
#include <utility>

#include "base/philox.hpp"
#include "model/compensated_adder.hpp"
#include "model/races.hpp"
#include "number/pieces.hpp"

namespace sumscope {
namespace {

std::uint64_t stride_of(gpu_grid grid) { return grid.blocks * grid.threads; }

std::uint64_t busy_blocks(gpu_grid grid, std::uint64_t n) {
  return std::min(grid.blocks, divide_up(n, grid.threads));
}

std::uint64_t resident_blocks(gpu_grid grid, std::uint32_t sms) {
  return sms * std::min<std::uint64_t>(32, 64 / divide_up(grid.threads, warp_size));
}

// A race draws once for every few additions, where Philox would take most of the time. This is the
// top half of a 64-bit congruential generator with Knuth's MMIX constants, seeded through Philox.
class scheduler {
 public:
  explicit scheduler(std::uint64_t run) : state_(philox(run, 0, 0x69b0'5c4e'0000'0000)[0]) {}

  std::size_t pick(std::size_t count) {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return (state_ >> 32) * count >> 32;
  }

 private:
  std::uint64_t state_;
};

template <class Arrive>
void race_blocks(std::uint64_t blocks, std::uint64_t resident, std::uint64_t run, Arrive arrive) {
  std::vector<std::uint32_t> started(std::min(blocks, resident));
  std::iota(started.begin(), started.end(), 0);
  scheduler random(run);
  for (std::uint64_t next = started.size(); next < blocks; ++next) {
    arrive(std::exchange(started[random.pick(started.size())], static_cast<std::uint32_t>(next)));
  }
  for (std::size_t left = started.size(); left != 0; --left) {
    arrive(std::exchange(started[random.pick(left)], started[left - 1]));
  }
}

struct term_range {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

// Calls `arrive` with the terms of each warp-wide atomic instruction.
template <class Arrive>
void race_warps(std::uint64_t n, gpu_grid grid, gpu_race race, Arrive arrive) {
  struct warp {
    std::uint64_t next_term;
    std::uint32_t lanes;
    std::uint32_t slot;  // where its block is resident
  };
  const std::uint64_t blocks = busy_blocks(grid, n);
  std::vector<warp> warps;
  std::vector<std::uint8_t> warps_in_slot(std::min(blocks, resident_blocks(grid, race.sms)));
  std::uint64_t started = 0;
  const auto start_block = [&](std::uint32_t slot) {
    const std::uint64_t last = std::min(n, (started + 1) * grid.threads);
    for (std::uint64_t first = started++ * grid.threads; first < last; first += warp_size) {
      warps.push_back({first, static_cast<std::uint32_t>(std::min(warp_size, last - first)), slot});
      ++warps_in_slot[slot];
    }
  };
  for (std::uint32_t slot = 0; slot < warps_in_slot.size(); ++slot) start_block(slot);

  scheduler random(race.run);
  while (!warps.empty()) {
    warp& chosen = warps[random.pick(warps.size())];
    arrive({chosen.next_term, std::min(n, chosen.next_term + chosen.lanes)});
    chosen.next_term += stride_of(grid);
    if (chosen.next_term < n) continue;
    const std::uint32_t slot = std::exchange(chosen, warps.back()).slot;
    warps.pop_back();
    if (--warps_in_slot[slot] == 0 && started < blocks) start_block(slot);
  }
}

// Inlined, it gets no register for the total, and takes three times as long.
template <class Adder>
[[gnu::noinline]] value_of<Adder> chain_atomically(Adder& a, value_of<Adder> total,
                                                   term_range terms) {
  for (std::uint64_t i = terms.first; i < terms.last; ++i) {
    total = add_atomically<atomics::gpu>(a, total, a.leaf(i));
  }
  return total;
}

template <class Adder>
value_of<Adder> chain_racing_terms(Adder& a, std::uint64_t n, gpu_grid grid, gpu_race race) {
  // Every arrival order is a chain of the same height.
  if constexpr (std::is_same_v<Adder, height_adder>) return chain(a, 0, n);

  // Successive warps read far apart, so their terms are fetched while they wait in this queue.
  std::array<term_range, 8> queue{};
  std::size_t oldest = 0;
  value_of<Adder> total = a.zero();
  const auto enqueue = [&](term_range terms) {
    total = chain_atomically(a, total, std::exchange(queue[oldest++ % queue.size()], terms));
  };
  race_warps(n, grid, race, [&](term_range terms) {
    if constexpr (requires { a.x; }) {
      __builtin_prefetch(a.x.part(terms.first, 1).data);
      __builtin_prefetch(a.x.part(terms.last - 1, 1).data);
    }
    enqueue(terms);
  });
  for (std::size_t i = 0; i < queue.size(); ++i) enqueue({});
  return total;
}

// Overwrites `threads`.
template <class Adder>
value_of<Adder> block_tree(Adder& a, std::span<value_of<Adder>> threads) {
  if (threads.size() == 1) return threads[0];
  std::size_t warps = 0;
  for (std::size_t first = 0; first < threads.size(); first += warp_size) {
    const std::size_t lanes = std::min<std::size_t>(warp_size, threads.size() - first);
    threads[warps++] = fold(a, threads.subspan(first, lanes), warp_size);
  }
  return warps == 1 ? threads[0] : fold(a, threads.first(warps), warp_size);
}

// The tree of each block that has any terms.
template <class Adder>
std::vector<value_of<Adder>> block_sums(Adder& a, std::uint64_t n, gpu_grid grid) {
  // Whole blocks of about this many threads advance together, so that reads are in long runs.
  const std::uint64_t batch = std::uint64_t{4096} / grid.threads * grid.threads;
  const std::uint64_t stride = stride_of(grid);
  const std::uint64_t busy_threads = std::min(n, stride);
  std::vector<value_of<Adder>> sums;
  sums.reserve(busy_blocks(grid, n));
  std::vector<value_of<Adder>> threads;
  for (std::uint64_t first = 0; first < busy_threads; first += batch) {
    threads.assign(std::min(batch, busy_threads - first), a.zero());
    add_rows(a, std::span(threads), first, n, stride);
    for (std::size_t t = 0; t < threads.size(); t += grid.threads) {
      const std::size_t count = std::min<std::size_t>(grid.threads, threads.size() - t);
      sums.push_back(block_tree(a, std::span(threads).subspan(t, count)));
    }
  }
  return sums;
}

auto two_passes(gpu_grid grid) {
  return [=](auto& a, std::uint64_t n) {
    if (n == 0) return a.zero();
    const auto sums = block_sums(a, n, grid);
    std::vector threads(std::min<std::size_t>(grid.threads, sums.size()), a.zero());
    for (std::size_t i = 0; i < sums.size(); ++i) {
      auto& thread = threads[i % grid.threads];
      thread = a.add(thread, sums[i]);
    }
    return block_tree(a, std::span(threads));
  };
}

}  // namespace

model_ptr gpu_atomic_model(arithmetic types, gpu_grid grid, gpu_race race) {
  return make_race_model(types, race.run, atomics::gpu, [=](auto& a, std::uint64_t n) {
    return [=, &a](std::uint64_t run) { return chain_racing_terms(a, n, grid, {race.sms, run}); };
  });
}

void race_elements(std::uint64_t n, gpu_grid grid, gpu_race race,
                   const std::function<void(std::uint64_t, std::uint64_t)>& arrive) {
  race_warps(n, grid, race, [&](term_range terms) { arrive(terms.first, terms.last); });
}

model_ptr gpu_block_atomic_model(arithmetic types, gpu_grid grid, gpu_race race) {
  const std::uint64_t resident = resident_blocks(grid, race.sms);
  return make_race_model(types, race.run, atomics::gpu, [=](auto& a, std::uint64_t n) {
    return [&a, resident, sums = block_sums(a, n, grid)](std::uint64_t run) {
      return join_racing<atomics::gpu>(a, a.zero(), std::span(sums), [&](auto arrive) {
        race_blocks(sums.size(), resident, run, arrive);
      });
    };
  });
}

model_ptr gpu_two_pass_model(arithmetic types, gpu_grid grid) {
  return make_tree_model(types, two_passes(grid));
}

model_ptr gpu_kahan_model(arithmetic types, gpu_grid grid) {
  return make_compensated_model(types, compensation::kahan, false, two_passes(grid));
}

double replay_gpu_atomic(values x, dtype accumulator, gpu_grid grid,
                         std::span<const std::uint64_t> threads) {
  const rounding_adder a{x, accumulator};
  std::vector<std::uint64_t> next_term(std::min(x.count, stride_of(grid)));
  std::iota(next_term.begin(), next_term.end(), 0);
  double total = 0;
  for (const std::uint64_t thread : threads) {
    total = add_atomically<atomics::gpu>(a, total, a.leaf(next_term.at(thread)));
    next_term[thread] += stride_of(grid);
  }
  return total;
}

double replay_gpu_block_atomic(values x, dtype accumulator, gpu_grid grid,
                               std::span<const std::uint64_t> blocks) {
  rounding_adder a{x, accumulator};
  const std::vector<double> sums = block_sums(a, x.count, grid);
  return join_racing<atomics::gpu>(a, 0.0, std::span(sums), [&](auto arrive) {
    for (const std::uint64_t block : blocks) arrive(block);
  });
}

}  // namespace sumscope
