#include "study/sweep/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "base/option_text.hpp"
#include "strategy/library.hpp"
#include "strategy/output_orders.hpp"
#include "strategy/product_job.hpp"

namespace sumscope::study {
namespace {

using enum condition;

// A model takes some nanoseconds for an addition, so this is about an hour.
constexpr double max_additions = 1e12;
// The values of all slices of all rows, at eight bytes each.
constexpr double max_results = 1e8;

// What a value costs, in additions. Sorting it, or summing it in `reference`, takes some tens of
// nanoseconds, and moving it to a random place about a quarter of that.
double weight_of(const plan& p) {
  return (p.how.info().slow ? 20 : 1) + (p.at[shuffle] != 0 ? 4 : 0);
}

// The conditions that the code behind a plan can see.
condition_set reaching(const plan& p) {
  condition_set found = p.depends_on();
  found.insert(shuffle);
  if (p.where == backend::model) return found;
  found.insert(run);
  const condition_set own = p.where == backend::cpu ? condition_set{simd, offset, threads}
                                                    : condition_set{offset, grid, block};
  for (const condition c : p.how.info().obeys.members()) {
    if (own.contains(c)) found.insert(c);
  }
  return found;
}

plan plan_in_cell(const strategy& how, dtype storage, const sweep_question& what,
                  std::uint64_t cell) {
  choices chosen = what.asked.chosen;
  chosen.at = what.over.cell(cell, chosen.at);
  plan p = make_plan(how, storage, chosen);
  // Only a GPU can show that a launch shape leaves the bits alone.
  const bool shapes = what.over.find(grid) != nullptr || what.over.find(block) != nullptr;
  if (chosen.where || !shapes || p.where != backend::cpu || obstacle(p, backend::cuda)) return p;
  chosen.where = backend::cuda;
  return make_plan(how, storage, chosen);
}

std::vector<strategy> default_strategies(const sweep_question& what, dtype storage) {
  // The greatest settings, at which threads can race.
  choices simulated = what.asked.chosen;
  simulated.where = backend::model;
  condition_set swept;
  for (const auto& [varied, settings] : what.over.dimensions) {
    simulated.at.set(varied, std::ranges::max(settings));
    if (varied != shuffle) swept.insert(varied);
  }
  std::vector<strategy> chosen;
  for (const strategy_info& info : all_strategies()) {
    const strategy how = strategy::parse(info.name);
    if (!shown_by_default(how, what.asked.chosen)) continue;
    const plan p = make_plan(how, storage, simulated);
    if (narrows(p)) continue;
    const condition_set depends = p.depends_on();
    const bool moves =
        std::ranges::any_of(swept.members(), [&](condition c) { return depends.contains(c); });
    // Shuffles, lengths and condition numbers bear on everything, so they get the serial loops.
    const bool serial =
        (p.op.is_matrix() || has_cpu_kernel(how, p.op)) && !info.slow && !depends.contains(threads);
    const bool yardstick = p.op.per_slice() && !p.op.is_matrix()
                               ? info.installed != installed_sum::none
                               : has_cpu_kernel(how, p.op) && !info.slow;
    const bool wanted = yardstick || (swept.empty() ? serial : moves);
    if (wanted && !obstacle(p, what.asked.chosen.where.value_or(backend::model))) {
      chosen.push_back(how);
    }
  }
  // Planning it will give the reason.
  if (chosen.empty()) chosen.push_back(strategy::parse("exact"));
  return chosen;
}

// The cells of the first run, with shuffles varying slowest and then offsets, as each of those
// means moving the data.
std::vector<std::uint32_t> visiting_order(const sweep_grid& over) {
  std::vector<std::uint32_t> cells{0};
  for (const condition c : {shuffle, offset, simd, threads, ranks, grid, block, sms}) {
    const dimension* d = over.find(c);
    if (d == nullptr) continue;
    const std::uint64_t stride = over.stride(c);
    std::vector<std::uint32_t> finer;
    finer.reserve(cells.size() * d->settings.size());
    for (const std::uint32_t cell : cells) {
      for (std::size_t i = 0; i < d->settings.size(); ++i) finer.push_back(cell + i * stride);
    }
    cells = std::move(finer);
  }
  return cells;
}

}  // namespace

sweep_schedule schedule_sweep(const sweep_question& what, dtype storage) {
  const std::vector<strategy> strategies =
      what.asked.strategies.empty() ? default_strategies(what, storage) : what.asked.strategies;
  sweep_size(what.over).check_rows(what.over.cell_count() * static_cast<double>(strategies.size()));

  sweep_schedule s;
  s.strategy_count = strategies.size();
  s.cell_count = static_cast<std::uint64_t>(what.over.cell_count());
  if (const dimension* runs = what.over.find(run)) {
    s.runs = runs->settings;
    s.run_stride = what.over.stride(run);
  }
  using task_index = std::unordered_map<conditions, std::size_t, conditions_hash>;
  std::vector<std::array<task_index, 3>> known(strategies.size());  // by strategy and backend
  for (const std::uint32_t cell : visiting_order(what.over)) {
    for (std::size_t i = 0; i < strategies.size(); ++i) {
      plan p = plan_in_cell(strategies[i], storage, what, cell);
      const condition_set seen = reaching(p);
      const auto [place, is_new] = known[i][static_cast<std::size_t>(p.where)].try_emplace(
          restricted(p.at, seen), s.tasks.size());
      if (is_new) {
        const bool each_run = !s.runs.empty() && seen.contains(run);
        s.tasks.push_back({std::move(p), i, {}, each_run});
        s.evaluations += each_run ? s.runs.size() : 1;
      }
      s.tasks[place->second].cells.push_back(cell);
    }
  }
  return s;
}

void sweep_size::add(const sweep_schedule& schedule, const slices& x) {
  const auto rows = static_cast<double>(schedule.cell_count * schedule.strategy_count);
  rows_ += rows;
  results_ += rows * static_cast<double>(schedule.tasks.front().what.op.output_count(x));
  for (const auto& task : schedule.tasks) {
    const std::size_t runs = task.each_run ? schedule.runs.size() : 1;
    additions_ +=
        static_cast<double>(runs) * weight_of(task.what) * static_cast<double>(x.all.count);
  }
}

void sweep_size::check() const {
  check_rows(rows_);
  if (additions_ > max_additions) {
    refuse(fmt::format("{} additions for {} rows, and the limit is {} additions",
                       size_text(additions_), size_text(rows_), size_text(max_additions)));
  }
  if (results_ > max_results) {
    refuse(fmt::format("{} results in {} rows, and the limit is {} results", size_text(results_),
                       size_text(rows_), size_text(max_results)));
  }
}

void sweep_size::check_rows(double rows) const {
  if (rows <= max_sweep_rows) return;
  refuse(fmt::format("at least {} rows, and the limit is {}", size_text(rows), max_sweep_rows));
}

void sweep_size::refuse(std::string_view size) const {
  throw error(
      fmt::format("this sweep is too large: its {} cells ({}) make {}; narrow {}, or name fewer "
                  "strategies ({}) or arrays ({})",
                  size_text(over_.cell_count() * over_.input_count()), over_.text(), size,
                  option_text("over"), option_text("strategy"), option_text("select")));
}

}  // namespace sumscope::study
