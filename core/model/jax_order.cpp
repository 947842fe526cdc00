#include <array>

#include "model/library_parts.hpp"
#include "number/compensation.hpp"
#include "number/pieces.hpp"

namespace sumscope {
namespace {

// XLA sums fewer terms itself, and hands this many over to YNNPACK.
constexpr std::uint64_t least_for_ynnpack = 4096;
constexpr std::uint64_t window = 32;
constexpr std::uint64_t block_length = 1024;
constexpr std::uint64_t bytes_for_a_thread = 128 << 10;
constexpr std::size_t most_jax_lanes = 16;

// The chain of each window, with the padding shared between the two ends.
template <class Adder>
std::vector<value_of<Adder>> window_sums(Adder& a, const std::vector<value_of<Adder>>& terms) {
  std::vector<value_of<Adder>> sums(divide_up(terms.size(), window), a.zero());
  const std::uint64_t in_front = (sums.size() * window - terms.size()) / 2;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    value_of<Adder>& sum = sums[(in_front + i) / window];
    sum = a.add(sum, terms[i]);
  }
  return sums;
}

template <class Adder>
value_of<Adder> xla_sum(Adder& a, std::uint64_t n) {
  if (n == 0) return a.zero();
  std::vector<value_of<Adder>> sums(n);
  for (std::uint64_t i = 0; i < n; ++i) sums[i] = a.leaf(i);
  while (sums.size() > 1) sums = window_sums(a, sums);
  return sums[0];
}

/// One lane of the sum of blocks. A correction that is not finite is dropped.
template <class Adder>
class kahan_lane {
 public:
  void add(Adder& a, dtype type, const value_of<Adder>& term) {
    const rounding_adder floats{{}, type};
    const auto step = [&](double sum, double next) {
      const auto state = kahan_step<double>({sum, correction_}, next,
                                            [&](double p, double q) { return floats.add(p, q); });
      correction_ = std::isfinite(state.correction) ? state.correction : 0;
      return state.sum;
    };
    if constexpr (std::is_same_v<Adder, tracing_adder>) {
      const double sum = step(sum_.sum, term.sum);
      sum_ = a.step(sum_, term, sum, correction_);
    } else {
      sum_ = static_cast<value_of<Adder>>(step(sum_, term));
    }
  }

  value_of<Adder> total([[maybe_unused]] Adder& a) const {
    if constexpr (std::is_same_v<Adder, tracing_adder>) {
      return a.step(sum_, {}, sum_.sum);
    } else {
      return sum_;
    }
  }

 private:
  value_of<Adder> sum_ = Adder::zero();
  double correction_ = 0;
};

// One lane of the block of terms from `start` to below `last`. A quad is a chain of four rows.
template <class Adder, class Term>
value_of<Adder> block_lane(Adder& a, std::uint64_t start, std::uint64_t last, std::size_t lane,
                           std::size_t lanes, const Term& term) {
  const std::uint64_t quad = 4 * lanes;
  value_of<Adder> total = a.nothing();
  for (std::uint64_t first = start; first < last;) {
    const std::uint64_t end = first + (last - first >= 4 * quad ? 4 * quad : 64);
    value_of<Adder> group = a.nothing();
    for (; first < end; first += quad) {
      value_of<Adder> rows = a.nothing();
      for (std::uint64_t i = first + lane; i < std::min(first + quad, last); i += lanes) {
        rows = a.add(rows, term(i));
      }
      group = a.add(group, rows);
    }
    total = a.add(total, group);
  }
  return total;
}

template <class Adder, class Term>
value_of<Adder> ynnpack_sum(Adder& a, dtype type, std::uint64_t n, const Term& term) {
  const std::size_t lanes = type == dtype::f64 ? most_jax_lanes / 2 : most_jax_lanes;
  std::array<kahan_lane<Adder>, most_jax_lanes> blocks;
  // The last block may be empty, and still takes a step.
  for (std::uint64_t start = 0; start <= n; start += block_length) {
    const std::uint64_t last = std::min(n, start + block_length);
    for (std::size_t l = 0; l < lanes; ++l) {
      blocks[l].add(a, type, block_lane(a, start, last, l, lanes, term));
    }
  }
  std::array<value_of<Adder>, most_jax_lanes> sums{};
  for (std::size_t l = 0; l < lanes; ++l) sums[l] = blocks[l].total(a);
  return fold(a, std::span(sums).first(lanes), lanes);
}

class jax_sum final : public model {
 public:
  jax_sum(arithmetic types, std::uint32_t threads) : model(types), threads_(threads) {}

  double result(values x) const override {
    const double sum =
        with_value_adder(x, types().accumulate, [&](auto adder) { return order(adder, x.count); });
    return types().finish(sum, x.count);
  }

  std::optional<traced> trace(values x, trace_sink& sink) const override {
    tracing_adder adder(x, types().accumulate, sink);
    return order(adder, x.count);
  }

 private:
  template <class Adder>
  value_of<Adder> order(Adder& a, std::uint64_t n) const {
    if (n < least_for_ynnpack) return xla_sum(a, n);
    const dtype type = types().accumulate;
    const std::uint64_t piece = threads_ == 1 ? n : bytes_for_a_thread / size_of(type);
    std::vector<value_of<Adder>> pieces;
    for (std::uint64_t first = 0; first < n; first += piece) {
      pieces.push_back(ynnpack_sum(a, type, std::min(piece, n - first),
                                   [&](std::uint64_t i) { return a.leaf(first + i); }));
    }
    if (pieces.size() == 1) return pieces[0];
    return ynnpack_sum(a, type, pieces.size(), [&](std::uint64_t i) { return pieces[i]; });
  }

  std::optional<double> accumulation_bound(values x) const override {
    return stepwise_bound(*this, x, types().accumulate);
  }

  std::uint32_t threads_;
};

}  // namespace

model_ptr jax_model(arithmetic types, std::uint32_t threads) {
  // XLA turns a division by a constant into a product.
  return finished(std::make_unique<jax_sum>(bare(types), threads), types,
                  mean_rule::times_reciprocal);
}

}  // namespace sumscope
