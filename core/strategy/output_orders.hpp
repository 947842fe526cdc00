// What a strategy does for the operations that have many outputs in a slice. docs/outputs.md spells
// the orders out.
#pragma once

#include "strategy/plan.hpp"
#include "sum/output_rule.hpp"

namespace sumscope {

struct output_orders {
  /// Writes the sum behind each output, as the accumulator has it.
  using order = void (*)(const plan&, const slices&, double* sums);

  // Null where it has none.
  order prefix = nullptr;
  order window = nullptr;
  order keyed = nullptr;
  /// The last that it has for windows and keys. The variance of a key takes two passes of its sums.
  /// That of a window takes running sums of the values and of their squares.
  statistic most = statistic::sum;
  /// Whether they run as fast as such code does, and so are timed.
  bool are_kernels = false;
  /// Whether those for windows write finished results, as all do that never round.
  bool finishes_windows = false;
  /// Conditions that change the strategy's sum, and not these.
  condition_set ignores = {};

  order of(const operation& op) const {
    return op.has_keys() ? keyed : op.window() != 0 ? window : prefix;
  }
};

extern const output_orders naive_outputs;
extern const output_orders kahan_outputs;
extern const output_orders threads_static_outputs;
extern const output_orders threads_atomic_outputs;
extern const output_orders gpu_atomic_outputs;
/// The strategy's own sum of each key's terms.
extern const output_orders each_key_outputs;
extern const output_orders exact_outputs;
extern const output_orders reference_outputs;
extern const output_orders numpy_outputs;
extern const output_orders torch_outputs;
extern const output_orders pandas_outputs;

void sum_each_key(const plan& p, const slices& x, double* sums);

bool can_compute(const strategy& how, const operation& op);
bool has_cpu_kernel(const strategy& how, const operation& op);

/// Throws `error` unless `can_compute`, naming the strategies that can.
void require_outputs(const strategy& how, const operation& op);

/// Writes every output of a plan that is not `per_slice`.
void compute_outputs(const plan& p, const slices& x, double* results);

/// For `exact`.
output_rule rule_of(const plan& p, skipping skip = {});
void compute_exactly(const plan& p, const slices& x, skipping skip, output_array out);

}  // namespace sumscope
