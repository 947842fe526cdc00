#include "model/output_orders.hpp"

#include <utility>

#include <sumscope/running.hpp>

#include "model/races.hpp"
#include "number/compensation.hpp"
#include "number/pieces.hpp"

namespace sumscope {
namespace {

template <class Adder, chain_rule Rule>
class running_chain {
 public:
  using number = value_of<Adder>;

  explicit running_chain(bool from_zero)
      : state_{from_zero ? Adder::zero() : Adder::nothing(), 0} {}

  [[gnu::always_inline]] void add(const Adder& a, number term) {
    if constexpr (Rule == chain_rule::plain) {
      state_.sum = a.add(state_.sum, term);
    } else {
      state_ = kahan_step(state_, term, [&](number p, number q) { return a.add(p, q); });
      if constexpr (Rule == chain_rule::kahan) {
        plain_ = a.add(plain_, term);
      } else if (Rule == chain_rule::pandas_kahan ? !std::isfinite(state_.correction)
                                                  : std::isnan(state_.correction)) {
        state_.correction = 0;
      }
    }
  }

  double sum() const {
    return Rule == chain_rule::kahan && !std::isfinite(state_.sum) ? plain_ : state_.sum;
  }

 private:
  compensated<number> state_;
  number plain_ = 0;
};

// Calls use(adder, an empty chain).
template <class Use>
void with_chain(values x, chain_setting chain, Use use) {
  with_value_adder(x, chain.accumulate, [&]<class Adder>(Adder a) {
    if (chain.rule == chain_rule::plain) {
      use(a, running_chain<Adder, chain_rule::plain>(chain.from_zero));
    } else if (chain.rule == chain_rule::kahan) {
      use(a, running_chain<Adder, chain_rule::kahan>(chain.from_zero));
    } else if (chain.rule == chain_rule::pandas_kahan) {
      use(a, running_chain<Adder, chain_rule::pandas_kahan>(chain.from_zero));
    } else {
      use(a, running_chain<Adder, chain_rule::pandas_mean>(chain.from_zero));
    }
    return 0.0;
  });
}

// Calls step(state, i, the place of term i, the place of output i) along every slice, in the order
// of memory.
template <class State, class Step>
void along_slices(const slices& x, std::uint64_t outputs, const State& initial, Step step) {
  std::vector<State> states;
  for (std::uint64_t outer = 0; outer < x.outer; ++outer) {
    const std::uint64_t from = outer * x.length * x.inner;
    const std::uint64_t to = outer * outputs * x.inner;
    if (x.inner == 1) {
      State state = initial;
      for (std::uint64_t i = 0; i < x.length; ++i) step(state, i, from + i, to + i);
      continue;
    }
    states.assign(x.inner, initial);
    for (std::uint64_t i = 0, at = 0; i < x.length; ++i) {
      for (State& state : states) {
        step(state, i, from + at, to + at);
        ++at;
      }
    }
  }
}

void chain_keys(const slices& x, std::uint64_t first, std::uint64_t last, chain_setting chain,
                double* sums) {
  with_chain(x.all, chain, [&](const auto a, const auto empty) {
    std::vector table(x.key_count * x.inner, empty);
    for (std::uint64_t outer = 0; outer < x.outer; ++outer) {
      for (std::uint64_t row = first; row < last; ++row) {
        auto* const cells = &table[x.keys[row] * x.inner];
        const std::uint64_t from = (outer * x.length + row) * x.inner;
        for (std::uint64_t k = 0; k < x.inner; ++k) cells[k].add(a, a.leaf(from + k));
      }
      for (auto& cell : table) *sums++ = std::exchange(cell, empty).sum();
    }
  });
}

struct pandas_window {
  double sum = 0;
  double adding = 0;
  double removing = 0;
  double latest = NAN;
  std::uint64_t repeats = 0;
  std::uint64_t count = 0;
  std::uint64_t negatives = 0;

  void step(double term, double& correction) {
    const compensated<double> next = kahan_step({sum, correction}, term);
    sum = next.sum;
    correction = next.correction;
  }
  void add(double term) {
    if (!std::isfinite(term)) return;
    step(term, adding);
    ++count;
    negatives += std::signbit(term) ? 1 : 0;
    repeats = term == std::exchange(latest, term) ? repeats + 1 : 1;
  }
  void remove(double term) {
    if (!std::isfinite(term)) return;
    step(-term, removing);
    --count;
    negatives -= std::signbit(term) ? 1 : 0;
  }
  double result(ending end) const {
    const auto n = static_cast<double>(count);
    if (repeats >= count) return end == ending::sum ? latest * n : latest;
    if (end == ending::sum) return sum;
    const double mean = sum / n;
    return (negatives == 0 && mean < 0) || (negatives == count && mean > 0) ? 0 : mean;
  }
};

}  // namespace

void chained_prefixes(const slices& x, chain_setting chain, double* sums) {
  with_chain(x.all, chain, [&](const auto a, const auto empty) {
    along_slices(x, x.length, empty,
                 [&](auto& state, std::uint64_t, std::uint64_t at, std::uint64_t) {
                   state.add(a, a.leaf(at));
                   sums[at] = state.sum();
                 });
  });
}

void blocked_prefixes(const slices& x, dtype accumulate, std::uint32_t pieces,
                      const look_back& back, double* sums) {
  const rounding_adder a{x.all, accumulate};
  const std::uint64_t busy = std::min<std::uint64_t>(pieces, x.length);
  std::vector<double> totals(busy);
  std::vector<double> finished(busy);
  for (std::uint64_t slice = 0; slice < x.count(); ++slice) {
    for (std::uint64_t t = 0; t < busy; ++t) {
      double before = -0.0;
      if (t != 0) {
        const std::uint64_t found = t - (back ? back(t) : 1);
        for (std::uint64_t passed = t - 1; passed > found; --passed)
          before = a.add(totals[passed], before);
        before = a.add(finished[found], before);
      }
      double own = -0.0;
      for (std::uint64_t i = piece_start(x.length, pieces, t);
           i < piece_start(x.length, pieces, t + 1); ++i) {
        const std::uint64_t at = x.start(slice) + i * x.inner;
        own = a.add(own, a.leaf(at));
        finished[t] = sums[at] = a.add(before, own);
      }
      totals[t] = own;
    }
  }
}

void sliding_sums(const slices& x, std::uint64_t window, chain_setting chain, double* sums) {
  const std::uint64_t behind = window * x.inner;
  with_chain(x.all, chain, [&](const auto a, const auto empty) {
    along_slices(x, window_count(x.length, window), empty,
                 [&](auto& state, std::uint64_t i, std::uint64_t from, std::uint64_t to) {
                   state.add(a, a.leaf(from));
                   if (i >= window) state.add(a, -a.leaf(from - behind));
                   if (i + 1 >= window) sums[to + x.inner - behind] = state.sum();
                 });
  });
}

void pandas_windows(const slices& x, std::uint64_t window, ending end, double* results) {
  const std::uint64_t behind = window * x.inner;
  along_slices(x, window_count(x.length, window), pandas_window(),
               [&](pandas_window& state, std::uint64_t i, std::uint64_t from, std::uint64_t to) {
                 // Windows that share no term start afresh.
                 if (window == 1) {
                   state = {};
                 } else if (i >= window) {
                   state.remove(x.all[from - behind]);
                 }
                 state.add(x.all[from]);
                 if (i + 1 < window) return;
                 results[to + x.inner - behind] = state.count < window ? NAN : state.result(end);
               });
}

void keyed_chains(const slices& x, chain_setting chain, double* sums) {
  chain_keys(x, 0, x.length, chain, sums);
}

void keyed_tables(const slices& x, dtype accumulate, std::span<const std::uint32_t> arrivals,
                  double* sums) {
  const rounding_adder a{x.all, accumulate};
  std::vector<double> part(x.count() * x.key_count);
  std::fill_n(sums, part.size(), 0.0);
  for (const std::uint32_t t : arrivals) {
    if (t >= x.length) continue;
    chain_keys(x, piece_start(x.length, arrivals.size(), t),
               piece_start(x.length, arrivals.size(), t + 1), {accumulate}, part.data());
    for (std::size_t i = 0; i < part.size(); ++i) sums[i] = a.add(sums[i], part[i]);
  }
}

void keyed_atomics(const slices& x, dtype accumulate, gpu_grid grid, gpu_race race, double* sums) {
  const rounding_adder a{x.all, accumulate};
  std::fill_n(sums, x.count() * x.key_count, 0.0);
  race_elements(x.all.count, grid, race, [&](std::uint64_t first, std::uint64_t last) {
    std::uint64_t outer = first / x.inner / x.length;
    std::uint64_t row = first / x.inner % x.length;
    for (std::uint64_t k = first % x.inner; first < last; ++first) {
      double& sum = sums[(outer * x.key_count + x.keys[row]) * x.inner + k];
      sum = add_atomically<atomics::gpu>(a, sum, a.leaf(first));
      if (++k < x.inner) continue;
      k = 0;
      if (++row < x.length) continue;
      row = 0;
      ++outer;
    }
  });
}

}  // namespace sumscope
