#include <array>
#include <bit>

#include "model/library_parts.hpp"
#include "number/compensation.hpp"
#include "number/pieces.hpp"

namespace sumscope {
namespace {

using axis_sizes = std::vector<std::uint64_t>;

constexpr std::uint64_t xla_window = 32;
constexpr std::uint64_t block_length = 1024;
constexpr std::uint64_t bytes_for_a_thread = 128 << 10;
constexpr std::size_t max_jax_lanes = 16;

// LLVM unrolls a short last axis, and may then give each row of the axis before it a lane. These
// are its choices for a Xeon with AVX-512; for another CPU it makes others.
std::uint64_t lanes_for_rows(std::uint64_t rows, std::uint64_t columns, dtype type) {
  if (columns > 8) return 1;
  const std::uint64_t widest = lanes_in(columns == 8 ? 128 : 256, type);
  if (rows < 16) return std::has_single_bit(rows) ? std::min(rows, widest) : 1;
  return rows % 8 < 4 ? widest : std::min<std::uint64_t>(4, widest);
}

// The loops over a window of whole matrices of `rows` × `columns`.
template <class Adder>
value_of<Adder> window_sum(Adder& a, const std::vector<value_of<Adder>>& terms, std::uint64_t rows,
                           std::uint64_t columns, std::uint64_t lanes) {
  value_of<Adder> total = a.zero();
  const std::uint64_t in_lanes = rows / lanes * lanes * columns;
  for (std::uint64_t first = 0; first < terms.size(); first += rows * columns) {
    std::array<value_of<Adder>, max_jax_lanes> sums{};
    sums.fill(a.nothing());
    sums[0] = total;
    for (std::uint64_t i = 0; i < in_lanes; ++i) {
      value_of<Adder>& sum = sums[i / columns % lanes];
      sum = a.add(sum, terms[first + i]);
    }
    total = fold(a, std::span(sums).first(lanes), lanes);
    for (std::uint64_t i = in_lanes; i < rows * columns; ++i)
      total = a.add(total, terms[first + i]);
  }
  return total;
}

// Every long axis is cut into windows, with its padding shared between the two ends. `axes` becomes
// the shape of their sums.
template <class Adder>
std::vector<value_of<Adder>> window_sums(Adder& a, dtype type,
                                         const std::vector<value_of<Adder>>& terms,
                                         axis_sizes& axes) {
  axis_sizes window_of{0};  // for each term
  axis_sizes counts;
  bool padded = false;
  for (const std::uint64_t size : axes) {
    const std::uint64_t count = divide_up(size, xla_window);
    const std::uint64_t padding = count == 1 ? 0 : count * xla_window - size;
    padded = padded || padding != 0;
    axis_sizes finer;
    for (const std::uint64_t outer : window_of) {
      for (std::uint64_t i = 0; i < size; ++i) {
        finer.push_back(outer * count + (padding / 2 + i) / xla_window);
      }
    }
    window_of = std::move(finer);
    if (count > 1) counts.push_back(count);
  }
  std::vector<std::vector<value_of<Adder>>> windows(window_of.back() + 1);
  for (std::size_t i = 0; i < terms.size(); ++i) windows[window_of[i]].push_back(terms[i]);
  const bool matrix = axes.size() > 1 && !padded;
  const std::uint64_t rows = matrix ? std::min(axes[axes.size() - 2], xla_window) : 1;
  std::vector<value_of<Adder>> sums;
  sums.reserve(windows.size());
  for (const std::vector<value_of<Adder>>& each : windows) {
    const std::uint64_t columns = matrix ? std::min(axes.back(), xla_window) : each.size();
    sums.push_back(window_sum(a, each, rows, columns, lanes_for_rows(rows, columns, type)));
  }
  axes = std::move(counts);
  return sums;
}

template <class Adder>
value_of<Adder> xla_sum(Adder& a, dtype type, std::uint64_t n, axis_sizes axes) {
  std::vector<value_of<Adder>> sums(n);
  for (std::uint64_t i = 0; i < n; ++i) sums[i] = a.leaf(i);
  while (sums.size() > 1) sums = window_sums(a, type, sums, axes);
  return sums[0];
}

/// A thread's tile takes whole axes, from the last, and as much of one more as fits.
struct jax_tiling {
  std::uint64_t tile = 1;
  std::uint64_t stretch = 1;  ///< the terms after which that axis ends, and so does a tile

  jax_tiling(const axis_sizes& axes, std::uint64_t room) {
    for (std::size_t d = axes.size(); d-- != 0 && tile == stretch;) {
      tile *= std::min(axes[d], room / tile);
      stretch *= axes[d];
    }
  }
};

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
      sum_ = a.step(sum_, term, sum, correction_, compensation::kahan);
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
  const std::size_t lanes = type == dtype::f64 ? max_jax_lanes / 2 : max_jax_lanes;
  std::array<kahan_lane<Adder>, max_jax_lanes> blocks;
  // The last block may be empty, and still takes a step.
  for (std::uint64_t start = 0; start <= n; start += block_length) {
    const std::uint64_t last = std::min(n, start + block_length);
    for (std::size_t l = 0; l < lanes; ++l) {
      blocks[l].add(a, type, block_lane(a, start, last, l, lanes, term));
    }
  }
  std::array<value_of<Adder>, max_jax_lanes> sums{};
  for (std::size_t l = 0; l < lanes; ++l) sums[l] = blocks[l].total(a);
  return fold(a, std::span(sums).first(lanes), lanes);
}

class jax_sum final : public model {
 public:
  jax_sum(arithmetic types, jax_setting setting) : model(types), setting_(std::move(setting)) {}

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
    if (n == 0) return a.zero();
    const dtype type = types().accumulate;
    const axis_sizes axes = setting_.form.axes_of(n);
    const std::uint64_t whole_array = n * setting_.place.outer * setting_.place.inner;
    if (n == 1 || whole_array < min_for_ynnpack) return xla_sum(a, type, n, axes);
    const jax_tiling cut(axes, setting_.threads == 1 ? n : bytes_for_a_thread / size_of(type));
    std::vector<value_of<Adder>> pieces;
    for (std::uint64_t first = 0; first < n;) {
      const std::uint64_t length = std::min(cut.tile, cut.stretch - first % cut.stretch);
      pieces.push_back(
          ynnpack_sum(a, type, length, [&](std::uint64_t i) { return a.leaf(first + i); }));
      first += length;
    }
    if (pieces.size() == 1) return pieces[0];
    return ynnpack_sum(a, type, pieces.size(), [&](std::uint64_t i) { return pieces[i]; });
  }

  std::optional<double> accumulation_bound(values x) const override {
    return stepwise_bound(*this, x, types().accumulate);
  }

  jax_setting setting_;
};

}  // namespace

model_ptr jax_model(arithmetic types, jax_setting setting) {
  // XLA turns a division by a constant into a product.
  return finished(std::make_unique<jax_sum>(bare(types), std::move(setting)), types,
                  mean_rule::times_reciprocal);
}

}  // namespace sumscope
