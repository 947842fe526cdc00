// The shapes from which orders are built, and the model of any order that is a plain tree.
#pragma once

#include <span>
#include <vector>

#include "model/adders.hpp"
#include "model/bounds.hpp"
#include "number/fixed_order.hpp"
#include "number/pieces.hpp"

namespace sumscope {

template <class Adder>
using value_of = typename Adder::value;

/// Adds terms first, first + step, ... below `last` to `total`, left to right.
template <class Adder>
value_of<Adder> chain_onto(Adder& a, value_of<Adder> total, std::uint64_t first, std::uint64_t last,
                           std::uint64_t step = 1) {
  if constexpr (std::is_same_v<Adder, height_adder>) {
    return first < last ? a.after(total, divide_up(last - first, step)) : total;
  } else {
    if constexpr (std::is_same_v<Adder, auditing_adder>) {
      if (step == 1) return a.chain_onto(total, first, last);
    }
    for (std::uint64_t i = first; i < last; i += step) total = a.add(total, a.leaf(i));
    return total;
  }
}

/// Takes rows that start at first, first + stride, ..., and adds term t of each to lane t. No term
/// from `last` on is taken.
template <class Adder>
void add_rows(Adder& a, std::span<value_of<Adder>> lanes, std::uint64_t first, std::uint64_t last,
              std::uint64_t stride) {
  if constexpr (std::is_same_v<Adder, height_adder>) {
    if (first >= last) return;
    const std::uint64_t rows = (last - first) / stride;
    const std::uint64_t longer = (last - first) % stride;
    for (std::size_t t = 0; t < lanes.size(); ++t)
      lanes[t] = a.after(lanes[t], rows + (t < longer));
  } else if constexpr (requires { a.add_rows(lanes, first, last, stride); }) {
    a.add_rows(lanes, first, last, stride);
  } else {
    for (std::uint64_t row = first; row < last; row += stride) {
      const std::size_t count = std::min<std::uint64_t>(lanes.size(), last - row);
      for (std::size_t t = 0; t < count; ++t) lanes[t] = a.add(lanes[t], a.leaf(row + t));
    }
  }
}

template <class Adder>
value_of<Adder> chain(Adder& a, std::uint64_t first, std::uint64_t last, std::uint64_t step = 1) {
  return chain_onto(a, a.nothing(), first, last, step);
}

/// Adds lane i + half to lane i, halving until one is left: four lanes give (0+2)+(1+3). `width` is
/// a power of two, and the lanes that `lanes` lacks hold nothing. Overwrites the lanes.
template <class Adder>
value_of<Adder> fold(Adder& a, std::span<value_of<Adder>> lanes, std::size_t width) {
  if (lanes.empty()) return a.nothing();
  for (std::size_t half = width / 2; half != 0; half /= 2) {
    for (std::size_t i = 0; i < half && i + half < lanes.size(); ++i) {
      lanes[i] = a.add(lanes[i], lanes[i + half]);
    }
  }
  return lanes[0];
}

/// Deals the terms round robin to `width` lanes, chains each lane, and folds the lanes.
template <class Adder>
value_of<Adder> sum_in_lanes(Adder& a, std::uint64_t first, std::uint64_t last, std::size_t width) {
  if (width == 1) return chain(a, first, last);
  std::vector<value_of<Adder>> lanes(std::min<std::uint64_t>(width, last - first), a.nothing());
  add_rows(a, std::span(lanes), first, last, width);
  return fold(a, std::span(lanes), width);
}

/// The neighbour tree over one or more `parts`, which it overwrites.
template <class Adder>
value_of<Adder> pair_up(Adder& a, value_of<Adder>* parts, std::size_t count) {
  for (std::size_t step = 1; step < count; step *= 2) {
    for (std::size_t i = 0; i + step < count; i += 2 * step) {
      parts[i] = a.add(parts[i], parts[i + step]);
    }
  }
  return parts[0];
}

/// The neighbour tree over part(0), ..., part(count − 1): four give (0+1)+(2+3).
template <class Adder, class Part>
value_of<Adder> join_neighbours(Adder& a, std::uint64_t count, Part part) {
  if (count == 0) return a.nothing();
  const auto add = [&](const auto& left, const auto& right) { return a.add(left, right); };
  const auto subtree = [&](const auto& self, std::uint64_t first,
                           std::uint64_t length) -> value_of<Adder> {
    if (length == 1) return part(first);
    const std::uint64_t left = std::uint64_t{1} << (63 - leading_zeros(length - 1));
    const value_of<Adder> total = self(self, first, left);
    return add(total, self(self, first + left, length - left));
  };
  return subtree(subtree, 0, count);
}

/// `Order` is called as order(adder, n) and returns the adder's value for all n terms.
template <class Order>
class tree_model final : public model {
 public:
  tree_model(arithmetic types, Order order) : model(types), order_(std::move(order)) {}

  double result(values x) const override {
    const double sum =
        with_value_adder(x, types().accumulate, [&](auto adder) { return order_(adder, x.count); });
    return types().finish(sum, x.count);
  }

  std::optional<losses> audit(values x) const override {
    auditing_adder adder(x, types().accumulate);
    order_(adder, x.count);
    return adder.found();
  }

  std::optional<traced> trace(values x, trace_sink& sink) const override {
    tracing_adder adder(x, types().accumulate, sink);
    return order_(adder, x.count);
  }

 private:
  std::optional<double> accumulation_bound(values x) const override {
    height_adder adder;
    const std::int64_t height = std::max<std::int64_t>(order_(adder, x.count), 0);
    return tree_bound(x, types().accumulate, static_cast<std::uint64_t>(height));
  }

  Order order_;
};

template <class Order>
model_ptr make_tree_model(arithmetic types, Order order) {
  return std::make_unique<tree_model<Order>>(types, std::move(order));
}

}  // namespace sumscope
