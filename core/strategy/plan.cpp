#include "strategy/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "strategy/cuda_plan.hpp"
#include "strategy/library.hpp"
#include "strategy/output_orders.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

std::uint64_t default_value(condition c) {
  switch (c) {
    case condition::simd: return widest_simd();
    case condition::threads: return std::min(available_cores(), 4096U);
    case condition::ranks: return 8;
    // Four blocks for each multiprocessor of an H100.
    case condition::grid: return 528;
    case condition::block: return 256;
    case condition::sms: return 132;
    default: return 0;
  }
}

std::optional<std::string> cpu_obstacle(const plan& p) {
  const strategy_info& info = p.how.info();
  if (!has_cpu_kernel(p.how, p.op)) {
    if (info.cpu == nullptr) return fmt::format("{} has no CPU kernel", info.name);
    return fmt::format("{} has no CPU kernel for {}", info.name,
                       p.op.is_matrix() ? "matrix products" : title_of(p.op.scope()));
  }
  const dtype accumulator = p.types.accumulate;
  if (!info.never_rounds() && (size_of(accumulator) == 2 || !holds(accumulator, p.storage))) {
    return fmt::format("no CPU kernel adds {} values in {}", name_of(p.storage),
                       name_of(accumulator));
  }
  const auto widths = simd_widths();
  const unsigned width = p.cpu_execution().simd;
  if ((info.depends_on.contains(condition::simd) || info.obeys.contains(condition::simd)) &&
      std::find(widths.begin(), widths.end(), width) == widths.end()) {
    return fmt::format("this CPU has no {}-bit vectors (its widest are {})", width, widest_simd());
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(backend where) {
  constexpr std::string_view names[] = {"model", "cpu", "cuda"};
  return names[static_cast<int>(where)];
}

model_ptr plan::make_model() const {
  if (!op.per_slice())
    throw error(fmt::format("this is for one sum or mean, not {}", title_of(op.scope())));
  if (op.is_statistic())
    throw error("this is for a sum or a mean, not " + option_text("op", op.name()));
  return how.info().make_model(*this);
}

condition_set plan::depends_on() const {
  condition_set found = how.info().depends_on;
  if (!op.per_slice()) {
    for (const condition c : how.info().outputs->ignores.members()) found.erase(c);
  }
  if (found.contains(condition::threads) && at[condition::threads] < 3) found.erase(condition::run);
  const library_info* library = how.info().library;
  if (found.contains(condition::run) && library != nullptr && library->launch != nullptr &&
      !form.shape.empty()) {
    std::uint64_t length = 1;
    for (const std::uint64_t size : form.shape) length *= size;
    length /= std::max<std::uint64_t>(place.outer * place.inner, 1);
    plan again = *this;
    again.at.set(condition::run, at[condition::run] + 1);
    if (library->launch(again, length) == library->launch(*this, length))
      found.erase(condition::run);
  }
  return found;
}

plan plan::computing(const operation& other) const {
  plan same = *this;
  same.op = other;
  same.types.end = other.end();
  return same;
}

plan plan::for_slice(std::uint64_t slice) const {
  plan one = *this;
  if (!place.alone()) one.place.slice = slice;
  return one;
}

execution plan::cpu_execution() const {
  execution run;
  if (at.has(condition::simd)) run.simd = static_cast<unsigned>(at[condition::simd]);
  if (at.has(condition::threads)) run.threads = static_cast<unsigned>(at[condition::threads]);
  return run;
}

std::optional<std::string> obstacle(const plan& p, backend where) {
  if (where == backend::model) return std::nullopt;
  if (where == backend::cpu) return cpu_obstacle(p);
  if (!p.op.per_slice()) return fmt::format("the cuda backend has no {}", title_of(p.op.scope()));
  if (p.op.is_statistic()) return "no CUDA kernel computes " + option_text("op", p.op.name());
  const std::variant<plan, std::string> fitted = fit_to_card(p);
  const auto* reason = std::get_if<std::string>(&fitted);
  return reason != nullptr ? std::optional(*reason) : std::nullopt;
}

plan placed(plan p, slice_place place) {
  const library_info* library = p.how.info().library;
  if (library == nullptr) return p;
  // An entry of a matrix product is the sum of a vector, however many others are studied.
  if (!p.op.is_matrix()) p.place = place;
  if (p.own_accumulator && library->accumulator != nullptr) {
    p.types.accumulate = library->in_doubles == p.op.scope() ? dtype::f64 : library->accumulator(p);
  }
  return p;
}

plan make_plan(const strategy& how, dtype storage, const choices& chosen) {
  const strategy_info& info = how.info();
  require_outputs(how, chosen.op);
  if (chosen.op.is_ordered() && chosen.at[condition::shuffle] != 0) {
    throw error(fmt::format("shuffle is not for {}: other terms would then go into each output",
                            title_of(chosen.op.scope())));
  }
  const dtype accumulator = chosen.accumulate.value_or(
      info.accumulator == accumulator_rule::storage ? storage : default_accumulator(storage));
  plan p{how,
         storage,
         {accumulator, chosen.round_to.value_or(accumulator), chosen.op.end()},
         chosen.at,
         backend::model};
  p.op = chosen.op;
  if (info.library != nullptr && !p.op.is_matrix()) p.form = chosen.form;
  p.own_accumulator = !chosen.accumulate;
  if (info.library != nullptr && p.own_accumulator) {
    p = placed(std::move(p), {});
    const bool as_stored =
        info.library->returns_storage && info.library->in_doubles != p.op.scope();
    p.types.round_to = chosen.round_to.value_or(as_stored ? storage : p.types.accumulate);
  }
  if (!chosen.place.alone()) p = placed(std::move(p), chosen.place);
  for (const condition c : info.depends_on.members()) {
    if (p.at.has(c) || c == condition::shuffle) continue;
    p.at.set(c, default_value(c));
    p.defaulted.insert(c);
  }
  if (!p.op.is_statistic() && p.op.per_slice() &&
      (chosen.where == backend::cuda || (!chosen.where && info.cuda && info.cpu == nullptr))) {
    std::variant<plan, std::string> fitted = fit_to_card(p);
    if (auto* on_card = std::get_if<plan>(&fitted)) return std::move(*on_card);
  }
  p.where = chosen.where.value_or(obstacle(p, backend::cpu) ? backend::model : backend::cpu);
  if (const std::optional<std::string> reason = obstacle(p, p.where)) {
    throw error(fmt::format("{}: {}; {} simulates it", option_text("backend", name_of(p.where)),
                            *reason, option_text("backend", "model")));
  }
  return p;
}

}  // namespace sumscope
