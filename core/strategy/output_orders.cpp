#include "strategy/output_orders.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/output_orders.hpp"
#include "model/permutation.hpp"
#include "model/reference_totals.hpp"
#include "sum/keyed.hpp"
#include "sum/running.hpp"

namespace sumscope {
namespace {

template <chain_rule Rule, bool FromZero = true>
void chain_of_prefixes(const plan& p, const slices& x, double* sums) {
  chained_prefixes(x, {p.types.accumulate, Rule, FromZero}, sums);
}

template <chain_rule Rule>
void chain_of_windows(const plan& p, const slices& x, double* sums) {
  sliding_sums(x, p.op.window(), {p.types.accumulate, Rule}, sums);
}

template <chain_rule Rule>
void chains_of_keys(const plan& p, const slices& x, double* sums) {
  keyed_chains(x, {p.types.accumulate, Rule}, sums);
}

template <bool Races>
void pieces_of_prefixes(const plan& p, const slices& x, double* sums) {
  blocked_prefixes(x, p.types.accumulate, static_cast<std::uint32_t>(p.at[condition::threads]),
                   Races ? simulated_look_back(p.at[condition::run]) : look_back(), sums);
}

template <bool Races>
void tables_of_keys(const plan& p, const slices& x, double* sums) {
  std::vector arrivals =
      arrival_order(static_cast<std::uint32_t>(p.at[condition::threads]), p.at[condition::run]);
  if (!Races) std::iota(arrivals.begin(), arrivals.end(), 0);
  keyed_tables(x, p.types.accumulate, arrivals, sums);
}

void exactly(const plan& p, const slices& x, double* results) {
  compute_exactly(p, x, {}, {results});
}

void by_reference(const plan& p, const slices& x, double* results) {
  const slices out = p.op.outputs_of(x);
  const std::uint64_t window = p.op.window();
  const std::optional sorted = p.op.has_keys() ? std::optional(rows_by_key(x)) : std::nullopt;
  for (std::uint64_t slice = 0; slice < x.count(); ++slice) {
    const strided terms = strided::of(x, slice);
    reference_totals totals(p.op.as_statistic());
    for (std::uint64_t i = 0, next = 0; i < out.length; ++i) {
      if (sorted) {
        totals = reference_totals(p.op.as_statistic());
        for (const std::uint64_t row : sorted->of(i)) totals.add(terms[row]);
      } else {
        for (; next < i + std::max<std::uint64_t>(window, 1); ++next) totals.add(terms[next]);
        if (window != 0 && i != 0) totals.add(terms[i - 1], -1);
      }
      results[out.start(slice) + i * out.inner] = totals.round(p.op.ddof(), p.types.round_to);
    }
  }
}

}  // namespace

const output_orders naive_outputs{chain_of_prefixes<chain_rule::plain, false>,
                                  chain_of_windows<chain_rule::plain>,
                                  chains_of_keys<chain_rule::plain>, statistic::std, true};
const output_orders kahan_outputs{chain_of_prefixes<chain_rule::kahan>,
                                  chain_of_windows<chain_rule::kahan>,
                                  chains_of_keys<chain_rule::kahan>, statistic::std, true};
const output_orders threads_static_outputs{pieces_of_prefixes<false>, nullptr,
                                           tables_of_keys<false>, statistic::std};
const output_orders threads_atomic_outputs{pieces_of_prefixes<true>, nullptr, tables_of_keys<true>,
                                           statistic::std};
const output_orders gpu_atomic_outputs{
    .keyed =
        [](const plan& p, const slices& x, double* sums) {
          using enum condition;
          keyed_atomics(x, p.types.accumulate,
                        {p.at[grid], static_cast<std::uint32_t>(p.at[block])},
                        {static_cast<std::uint32_t>(p.at[sms]), p.at[run]}, sums);
        },
    .most = statistic::std};
const output_orders each_key_outputs{.keyed = sum_each_key, .most = statistic::std};
const output_orders exact_outputs{exactly, exactly, exactly, statistic::std, true};
const output_orders reference_outputs{by_reference, by_reference, by_reference, statistic::std,
                                      true};
const output_orders numpy_outputs{.prefix = chain_of_prefixes<chain_rule::plain, false>,
                                  .keyed = chains_of_keys<chain_rule::plain>};
const output_orders torch_outputs{.prefix = chain_of_prefixes<chain_rule::plain>,
                                  .keyed = chains_of_keys<chain_rule::plain>,
                                  .ignores = {condition::threads}};
const output_orders pandas_outputs{
    .window = [](const plan& p, const slices& x,
                 double* results) { pandas_windows(x, p.op.window(), p.types.end, results); },
    .keyed =
        [](const plan& p, const slices& x, double* sums) {
          if (p.types.end == ending::mean)
            return chains_of_keys<chain_rule::pandas_mean>(p, x, sums);
          chains_of_keys<chain_rule::pandas_kahan>(p, x, sums);
        },
    .most = statistic::mean,
    .finishes_windows = true};

void sum_each_key(const plan& p, const slices& x, double* sums) {
  plan one = p.computing(ending::sum);
  one.storage = x.all.type;
  one.types.round_to = one.types.accumulate;
  const model_ptr order = one.make_model();
  const slices out = p.op.outputs_of(x);
  const rows_by_key sorted(x);
  std::uint64_t most = 0;
  for (std::uint64_t key = 0; key < x.key_count; ++key)
    most = std::max(most, sorted.of(key).size());
  array_buffer terms(x.all.type, most);
  for (std::uint64_t slice = 0; slice < x.count(); ++slice) {
    for (std::uint64_t key = 0; key < x.key_count; ++key) {
      std::uint64_t count = 0;
      for (const std::uint64_t row : sorted.of(key)) {
        output_array{terms.data(), x.all.type}.set(count++, strided::of(x, slice)[row]);
      }
      sums[out.start(slice) + key * out.inner] = order->result(terms.view().part(0, count));
    }
  }
}

bool can_compute(const strategy& how, const operation& op) {
  if (how.info().products != nullptr) return op.takes_two();
  if (op.per_slice()) return true;
  const output_orders* orders = how.info().outputs;
  if (orders == nullptr || op.as_statistic() > orders->most || orders->of(op) == nullptr)
    return false;
  // A kernel is one chain.
  return !orders->are_kernels || !how.has_parameter("lanes") || how.number("lanes") == 1;
}

bool has_cpu_kernel(const strategy& how, const operation& op) {
  const installed_sum installed = how.info().installed;
  if (installed == installed_sum::fused) return true;
  if (op.is_matrix()) return installed == installed_sum::exact;
  if (op.per_slice()) return how.info().cpu != nullptr;
  return can_compute(how, op) && how.info().outputs->are_kernels;
}

void require_outputs(const strategy& how, const operation& op) {
  if (can_compute(how, op)) return;
  if (how.info().products != nullptr) {
    throw error(fmt::format("{} orders the products of two factors, so it is only for {}",
                            how.info().name, operation_names(&operation::takes_two, "and")));
  }
  std::vector<std::string> able;
  for (const strategy_info& info : all_strategies()) {
    if (can_compute(strategy::parse(info.name), op)) able.emplace_back(info.name);
  }
  throw error(fmt::format("{} has no {}{}: those that do are {}", how.text(),
                          op.as_statistic() == statistic::sum ? std::string(title_of(op.scope()))
                                                              : std::string(op.title()),
                          op.as_statistic() == statistic::sum ? ""
                          : op.has_keys()                     ? " by key"
                                                              : " of a window",
                          join_words(able, "and")));
}

output_rule rule_of(const plan& p, skipping skip) {
  return {p.op.as_statistic(), p.op.ddof(), p.types.round_to, skip};
}

void compute_exactly(const plan& p, const slices& x, skipping skip, output_array out) {
  const output_rule rule = rule_of(p, skip);
  const execution how = p.where == backend::cpu ? p.cpu_execution() : execution{0};
  if (p.op.has_keys()) return exact_keyed({x, rule}, how, out);
  if (p.op.window() != 0) return exact_windows(x, p.op.window(), rule, how, out);
  exact_prefixes(x, rule, how, out);
}

}  // namespace sumscope
