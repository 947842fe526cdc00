// Compensation as an adder, so that any tree-shaped order has a compensated form.
#pragma once

#include <bit>

#include "model/trees.hpp"
#include "number/compensation.hpp"

namespace sumscope {

/// Adding a term to a partial sum takes one step of `method`; adding two partial sums is `join`.
/// With `Bounding`, it also totals the magnitudes of the results whose rounding errors are lost, so
/// that sum + correction is within u times that total of the true sum.
template <class Floats, bool Bounding>
class compensated_adder {
 public:
  using number = value_of<Floats>;
  using value = compensated<number>;

  compensated_adder(Floats floats, compensation method) : floats_(floats), method_(method) {}

  [[gnu::always_inline]] number leaf(std::uint64_t i) const { return floats_.leaf(i); }
  static value nothing() { return {0, 0}; }
  static value zero() { return {0, 0}; }

  [[gnu::always_inline]] value add(value state, number term) {
    if (method_ == compensation::neumaier) {
      const value next = neumaier_step(state, term, plus());
      lose(next.correction);
      return next;
    }
    const value next = kahan_step(state, term, plus());
    if constexpr (Bounding) {
      const number corrected = floats_.add(term, state.correction);
      lose(corrected);
      // The last two operations are exact when the sum is the larger operand (Dekker).
      if (std::abs(state.sum) < std::abs(corrected) && state.sum != 0) {
        lose(floats_.add(next.sum, -state.sum));
        lose(next.correction);
      }
    }
    return next;
  }

  /// `sumscope::add_rows` for the hardware's types, in loops that are vectorised.
  void add_rows(std::span<value> lanes, std::uint64_t first, std::uint64_t last,
                std::uint64_t stride)
    requires std::is_same_v<Floats, native_adder<number>>
  {
    const std::size_t width = lanes.size();
    std::vector<number> parts(3 * width);
    std::vector<double> lost(Bounding ? width : 0);
    number* sums = parts.data();
    number* corrections = sums + width;
    number* terms = corrections + width;
    for (std::size_t t = 0; t < width; ++t) {
      sums[t] = lanes[t].sum;
      corrections[t] = lanes[t].correction;
    }
    for (std::uint64_t row = first; row < last; row += stride) {
      const std::size_t count = std::min<std::uint64_t>(width, last - row);
      for (std::size_t t = 0; t < count; ++t) terms[t] = floats_.leaf(row + t);
      (method_ == compensation::kahan ? kahan_row : neumaier_row)(count, terms, sums, corrections,
                                                                  lost.data());
      lost_count_ += 3 * count;
    }
    for (std::size_t t = 0; t < width; ++t) lanes[t] = {sums[t], corrections[t]};
    for (const double part : lost) lost_ += part;
    lost_count_ += lost.size();
  }

  value add(value a, value b) {
    const value next = join(a, b, plus());
    lose(floats_.add(a.correction, b.correction));
    lose(next.correction);
    return next;
  }

  number close(value state) {
    const number total = floats_.add(state.sum, state.correction);
    lose(total);
    return total;
  }

  double lost_magnitudes() const { return lost_; }
  std::uint64_t lost_count() const { return lost_count_; }

 private:
  // These two are `add` for a row of terms.
  static void kahan_row(std::size_t count, const number* terms, number* __restrict sums,
                        number* __restrict corrections, double* __restrict lost) {
    for (std::size_t t = 0; t < count; ++t) {
      const value next = kahan_step(value{sums[t], corrections[t]}, terms[t]);
      if constexpr (Bounding) {
        const number corrected = std::abs(terms[t] + corrections[t]);
        // A mask, since GCC turns a choice here into a branch.
        using word = std::conditional_t<sizeof(number) == 4, std::uint32_t, std::uint64_t>;
        const word rounds = -word{std::abs(sums[t]) < corrected} & -word{sums[t] != 0};
        const auto if_rounds = [&](number x) {
          return std::bit_cast<number>(std::bit_cast<word>(std::abs(x)) & rounds);
        };
        lost[t] += double{corrected} + if_rounds(next.sum - sums[t]) + if_rounds(next.correction);
      }
      sums[t] = next.sum;
      corrections[t] = next.correction;
    }
  }

  static void neumaier_row(std::size_t count, const number* terms, number* __restrict sums,
                           number* __restrict corrections, double* __restrict lost) {
    for (std::size_t t = 0; t < count; ++t) {
      const value next = neumaier_step(value{sums[t], corrections[t]}, terms[t]);
      if constexpr (Bounding) lost[t] += std::abs(next.correction);
      sums[t] = next.sum;
      corrections[t] = next.correction;
    }
  }

  auto plus() const {
    return [this](number a, number b) { return floats_.add(a, b); };
  }

  void lose([[maybe_unused]] number rounded) {
    if constexpr (Bounding) {
      lost_ += std::abs(rounded);
      ++lost_count_;
    }
  }

  Floats floats_;
  compensation method_;
  double lost_ = 0;
  std::uint64_t lost_count_ = 0;
};

/// Reports each compensated step as one node that carries its correction.
class compensated_tracer {
 public:
  using value = traced;
  struct term {
    traced loaded;
  };

  compensated_tracer(values x, dtype type, compensation method, trace_sink& sink)
      : steps_(x, type, sink), floats_({x, type}, method), method_(method) {}

  term leaf(std::uint64_t i) { return {steps_.leaf(i)}; }
  static value nothing() { return tracing_adder::zero(); }
  static value zero() { return tracing_adder::zero(); }

  value add(const value& state, const term& next) {
    const auto [sum, correction] = floats_.add(pair_of(state), next.loaded.sum);
    return steps_.step(state, next.loaded, sum, correction, method_);
  }

  value add(const value& a, const value& b) {
    const auto [sum, correction] = floats_.add(pair_of(a), pair_of(b));
    return steps_.step(a, b, sum, correction, compensation::neumaier);
  }

  value close(const value& state, bool drop_correction) {
    return steps_.step(state, {}, drop_correction ? state.sum : floats_.close(pair_of(state)));
  }

 private:
  static compensated<double> pair_of(const value& state) { return {state.sum, state.correction}; }

  tracing_adder steps_;
  compensated_adder<rounding_adder, false> floats_;
  compensation method_;
};

/// `Order` is as for `tree_model`, and must add each term to a partial sum, never to another term.
/// Where the compensated result is not finite, the result is that of the order alone.
template <class Order>
class compensated_order_model final : public model {
 public:
  compensated_order_model(arithmetic types, compensation method, bool drop_correction, Order order)
      : model(types),
        method_(method),
        drop_correction_(drop_correction),
        order_(std::move(order)) {}

  double result(values x) const override {
    const double sum = with_value_adder(x, types().accumulate, [&]<class Floats>(Floats floats) {
      compensated_adder<Floats, false> adder(floats, method_);
      const auto state = order_(adder, x.count);
      const auto total = drop_correction_ ? state.sum : adder.close(state);
      return std::isfinite(total) ? total : order_(floats, x.count);
    });
    return types().finish(sum, x.count);
  }

  std::optional<traced> trace(values x, trace_sink& sink) const override {
    const dtype type = types().accumulate;
    compensated_adder<rounding_adder, false> trial({x, type}, method_);
    const auto state = order_(trial, x.count);
    if (!std::isfinite(drop_correction_ ? state.sum : trial.close(state))) {
      tracing_adder plain(x, type, sink);
      return order_(plain, x.count);
    }
    compensated_tracer adder(x, type, method_, sink);
    return adder.close(order_(adder, x.count), drop_correction_);
  }

 private:
  std::optional<double> accumulation_bound(values x) const override {
    const dtype type = types().accumulate;
    return with_value_adder(x, type, [&]<class Floats>(Floats floats) {
      compensated_adder<Floats, true> adder(floats, method_);
      const auto state = order_(adder, x.count);
      if (!std::isfinite(drop_correction_ ? state.sum : adder.close(state))) {
        height_adder heights;
        return tree_bound(x, type, static_cast<std::uint64_t>(order_(heights, x.count)));
      }
      return add_up(running_bound(x, type, adder.lost_magnitudes(), adder.lost_count()),
                    drop_correction_ ? std::abs(state.correction) : 0);
    });
  }

  compensation method_;
  bool drop_correction_;
  Order order_;
};

template <class Order>
model_ptr make_compensated_model(arithmetic types, compensation method, bool drop_correction,
                                 Order order) {
  return std::make_unique<compensated_order_model<Order>>(types, method, drop_correction,
                                                          std::move(order));
}

}  // namespace sumscope
