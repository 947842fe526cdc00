// What the models of libraries share: roundings inside an order, their own means, and a bound.
#pragma once

#include "model/library_orders.hpp"
#include "model/trees.hpp"

namespace sumscope {

/// A partial sum stored in a narrower type. An order that does this needs `bound_rule::stepwise`.
template <class Adder>
value_of<Adder> stored_as(Adder& a, value_of<Adder> partial, dtype type) {
  if constexpr (std::is_same_v<Adder, tracing_adder>) {
    return a.step(partial, {}, round_to(partial.sum, type));
  } else if constexpr (std::is_same_v<Adder, auditing_adder>) {
    partial.sum = round_to(partial.sum, type);
  } else if constexpr (!std::is_same_v<Adder, height_adder>) {
    partial = static_cast<value_of<Adder>>(round_to(partial, type));
  }
  return partial;
}

inline std::size_t lanes_in(unsigned bits, dtype type) {
  return std::max<std::size_t>(bits / 8 / size_of(type), 1);
}

/// The last two work in f32, or in f64 for that accumulator, and so round the count too.
enum class mean_rule : std::uint8_t { rounded_once, divided, times_reciprocal };

enum class bound_rule : std::uint8_t { height, stepwise };

/// A bound on the final accumulator's error, from the trace of `order`: u times the result of each
/// plain addition, and what each other step really lost.
double stepwise_bound(const model& order, values x, dtype accumulator);

/// The types of a model whose result is its accumulator.
inline arithmetic bare(const arithmetic& types) { return {types.accumulate, types.accumulate}; }

/// Finishes `sum`, a model with `bare(types)`, as a library does. A reciprocal is taken as `slices`
/// over the count of all their terms.
model_ptr finished(model_ptr sum, arithmetic types, mean_rule mean,
                   bound_rule bound = bound_rule::height, std::uint64_t slices = 1);

}  // namespace sumscope
