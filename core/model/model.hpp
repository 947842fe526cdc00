// A model is portable scalar code that defines a strategy's bits under one set of conditions.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/trace.hpp"
#include "number/long_accumulator.hpp"
#include "number/values.hpp"

namespace sumscope {

/// The types after storage, and what to compute.
struct arithmetic {
  dtype accumulate = dtype::f64;
  dtype round_to = dtype::f64;
  ending end = ending::sum;

  /// The result from an accumulator that holds the sum of `count` terms: that sum, or the sum over
  /// the count, rounded once. The empty sum is +0, and a NaN is the canonical one.
  double finish(double sum, std::uint64_t count) const {
    if (end == ending::mean) return divide(sum, count, round_to);
    if (count == 0) return 0;
    return holds(round_to, accumulate) && sum == sum ? sum : sumscope::round_to(sum, round_to);
  }
};

/// What a plain order of additions lost outright. Indices count the terms in the order given.
struct losses {
  /// Non-zero terms whose addition, alone or in a partial sum, left the other operand unchanged.
  std::uint64_t swallowed = 0;
  /// The longest run of such terms at one accumulator: its length, its first term, and the value at
  /// which the accumulator stood.
  std::uint64_t stall_terms = 0;
  std::uint64_t stall_index = 0;
  double stall_value = 0;
  /// The first term of the operand whose addition first took finite numbers to an infinity.
  std::optional<std::uint64_t> overflow_index;
};

class model {
 public:
  explicit model(arithmetic types) : types_(types) {}
  virtual ~model() = default;

  /// The sum or the mean of `x` in the result type.
  virtual double result(values x) const = 0;

  /// The result with each of `runs` in place of the seed that the model was made with. A race
  /// computes what comes before it only once.
  virtual std::vector<double> results_of_runs(values x, std::span<const std::uint64_t> runs) const;

  /// A rigorous bound on |value − the true result|, where `value` is what this order gave for `x`.
  /// For a race it holds under every arrival order. Absent where `value` or the bound is not
  /// finite.
  std::optional<double> bound(values x, double value) const;

  /// Absent for orders that are not plain trees of additions.
  virtual std::optional<losses> audit(values /*x*/) const { return std::nullopt; }

  /// Reports each step and returns the final accumulator. Absent for an order that has no steps to
  /// show, such as one that never rounds.
  virtual std::optional<traced> trace(values /*x*/, trace_sink& /*sink*/) const {
    return std::nullopt;
  }

 protected:
  const arithmetic& types() const { return types_; }

  /// A bound on the accumulator's distance from the true sum, given that it ended finite. Absent
  /// for an accumulator that is exact, whose only error is the rounding of the result.
  virtual std::optional<double> accumulation_bound(values x) const = 0;

 private:
  arithmetic types_;
};

using model_ptr = std::unique_ptr<const model>;

}  // namespace sumscope
