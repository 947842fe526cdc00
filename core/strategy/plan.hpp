// From what the user chose to exactly what will run.
#pragma once

#include "model/array_form.hpp"
#include "model/slice_place.hpp"
#include "operation/operation.hpp"
#include "strategy/strategy.hpp"
#include "sum/simd.hpp"

namespace sumscope {

/// `model` is simulated. The others really ran, and only they have a time.
enum class backend : std::uint8_t { model, cpu, cuda };

std::string_view name_of(backend where);

/// The options that all strategies share. What is unset takes the strategy's default.
struct choices {
  std::optional<dtype> accumulate;
  std::optional<dtype> round_to;
  operation op = {};
  conditions at;
  /// Unset takes the first that can run it: the CPU, the GPU for a strategy that has no CPU kernel,
  /// and the model.
  std::optional<backend> where;
  /// For data that was cut from a larger array, and is to be summed as a library would there.
  slice_place place = {};
  array_form form = {};
};

struct plan {
  strategy how;
  dtype storage;
  arithmetic types;
  /// The conditions to report: those chosen, and defaults for all that the bits depend on. A
  /// `shuffle` that was not chosen is left out.
  conditions at;
  backend where;
  /// The conditions in `at` that were not chosen, which a GPU may replace with its own.
  condition_set defaulted = {};
  operation op = {};  ///< whose ending is also that of `types`
  /// Whether the accumulator is the strategy's own, as opposed to one that was chosen.
  bool own_accumulator = false;
  /// For a library, where the data lies in its array. A `job` sets it.
  slice_place place = {};
  array_form form = {};  ///< also for a library only

  /// Throws `error` for a statistic, which is more than one order of additions: a `job` runs it.
  model_ptr make_model() const;
  /// The same strategy, types and conditions for another operation.
  plan computing(const operation& other) const;
  /// The plan for one of the slices of the array on which it ran, for use on that slice alone.
  plan for_slice(std::uint64_t slice) const;

  /// The conditions that can change the bits, given the values of the others: two threads cannot
  /// race.
  condition_set depends_on() const;

  bool never_rounds() const { return how.info().never_rounds(); }
  bool races() const { return depends_on().contains(condition::run); }
  /// The widest SIMD and one thread, unless `at` says otherwise.
  execution cpu_execution() const;
};

/// Throws `error`, saying why, if the backend that was chosen cannot run it.
plan make_plan(const strategy& how, dtype storage, const choices& chosen = {});

/// `p` for data that lies at `place`, which can change a library's order and its accumulator.
plan placed(plan p, slice_place place);

/// Why `where` cannot run this plan on this machine, or nothing if it can.
std::optional<std::string> obstacle(const plan& p, backend where);

}  // namespace sumscope
