// Each candidate's speed: measured here or, for a GPU, read from a results file.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "study/advise/steps.hpp"
#include "study/sweep/timing.hpp"
#include "sum/threads.hpp"

namespace sumscope::study {
namespace {

// Seconds for all the candidates of one input.
constexpr double full_budget = 0.6;
constexpr double summary_budget = 0.1;
// In a summary, small inputs are often many, and each counts for little in their total time.
constexpr double summary_budget_per_value = 1e-6;

struct entry {
  candidate* owner;
  plan timed;
};

// A kernel whose bits do not depend on the thread count gets its best of one thread and all cores,
// so that it competes fairly with those that use every core by default.
void add_cpu_entries(std::vector<entry>& entries, candidate& c, const slices& x, const inquiry& q) {
  plan p = c.what();
  p.where = backend::cpu;
  if (obstacle(p, backend::cpu)) return;
  entries.push_back({&c, p});
  if (!p.how.info().obeys.contains(condition::threads) || q.is_fixed(condition::threads)) return;
  const unsigned threads = useful_threads(std::min(available_cores(), 4096U), x.all.bytes());
  p.at.set(condition::threads, threads);
  if (threads > 1) entries.push_back({&c, p});
}

std::vector<entry> entries_for(advice& a, const slices& x, const inquiry& q) {
  std::vector<entry> entries;
  const std::optional<backend> forced = q.asked.chosen.where;
  for (candidate& c : a.candidates) {
    if (q.wanted.where != target::gpu) add_cpu_entries(entries, c, x, q);
    if (q.wanted.where == target::cpu || q.wanted.timings || forced == backend::cpu) continue;
    plan p = c.what();
    p.where = backend::cuda;
    if (!obstacle(p, backend::cuda)) entries.push_back({&c, p});
  }
  return entries;
}

bool is_from(const recorded_row& row, const timing_source& source) {
  return row.input == source.input && row.count == source.count && row.axis == source.axis;
}

// Whether the row timed this plan on a GPU. The card decides CUB's version and architecture.
bool timed_as(const recorded_row& row, const plan& p, const inquiry& q) {
  const strategy_info& info = p.how.info();
  const dtype usual =
      info.accumulator == accumulator_rule::storage ? p.storage : default_accumulator(p.storage);
  if (row.where != backend::cuda || !row.time || row.type != p.storage ||
      row.kernel.substr(0, row.kernel.find(':')) != info.name ||
      (!info.never_rounds() && row.accumulate.value_or(usual) != p.types.accumulate)) {
    return false;
  }
  return std::ranges::all_of(std::array{condition::grid, condition::block}, [&](condition c) {
    return !q.is_fixed(c) || !row.at.has(c) || row.at[c] == p.at[c];
  });
}

// Times compare only within one input: the nearest in layout and size, and of those the one that
// has most.
std::optional<timing_source> nearest_input(const advice& a, const slices& x, const inquiry& q) {
  struct group {
    const recorded_row* first = nullptr;
    std::set<const candidate*> timed;
  };
  std::map<std::tuple<std::string, std::uint64_t, std::optional<std::uint64_t>>, group> groups;
  for (const recorded_row& row : q.wanted.timings->rows) {
    for (const candidate& c : a.candidates) {
      if (!timed_as(row, c.what(), q)) continue;
      groups.try_emplace({row.input, row.count, row.axis}, group{&row, {}})
          .first->second.timed.insert(&c);
    }
  }
  if (groups.empty()) return std::nullopt;
  const auto doublings = [](std::uint64_t recorded, std::uint64_t asked) {
    return std::abs(std::log2((static_cast<double>(recorded) + 1) / static_cast<double>(asked)));
  };
  const recorded_row& nearest =
      *std::ranges::min_element(groups, {}, [&](const auto& entry) {
         const auto& [row, timed] = entry.second;
         // What tells matrices apart is their width: the length of a row, or the number of columns.
         const std::uint64_t length = std::max<std::uint64_t>(row->length.value_or(x.length), 1);
         const double widths =
             x.inner > 1 ? doublings(row->count / length, x.inner) : doublings(length, x.length);
         return std::tuple(timed.size() == 1, row->axis.has_value() != (x.count() > 1),
                           row->length && row->strided != (x.inner > 1),
                           doublings(row->count, x.all.count) + (row->length ? widths : 0),
                           -std::ssize(timed));
       })->second.first;
  return timing_source{nearest.input, nearest.count, nearest.axis};
}

}  // namespace

void borrow_times(advice& into, const slices& x, const inquiry& q) {
  if (!q.wanted.timings || x.all.count == 0) return;
  into.borrowed = nearest_input(into, x, q);
  if (!into.borrowed) return;
  for (candidate& c : into.candidates) {
    const recorded_row* fastest = nullptr;
    for (const recorded_row& row : q.wanted.timings->rows) {
      if (!is_from(row, *into.borrowed) || !timed_as(row, c.what(), q)) continue;
      if (fastest == nullptr || row.time->ns < fastest->time->ns) fastest = &row;
    }
    if (fastest == nullptr) continue;
    c.gpu = fastest->time;
    // The code must launch as the timed kernel did.
    plan launched = c.what();
    for (const condition shape : {condition::grid, condition::block}) {
      if (launched.at.has(shape) && fastest->at.has(shape)) {
        launched.at.set(shape, fastest->at[shape]);
      }
    }
    if (write_snippet(launched, q.wanted.languages().back())) c.measured.what = launched;
  }
}

void time_candidates(advice& into, const tested_array& tested, depth how_deep, const inquiry& q) {
  const slices& x = tested.data();
  if (x.all.count == 0 || q.asked.chosen.where == backend::model) return;
  const std::vector<entry> entries = entries_for(into, x, q);
  std::vector<const plan*> plans;
  plans.reserve(entries.size());
  for (const entry& e : entries) plans.push_back(&e.timed);
  const double budget =
      how_deep == depth::full
          ? full_budget
          : std::min(summary_budget, summary_budget_per_value * static_cast<double>(x.all.count));
  staging data(x, tested.with());
  const std::vector<std::optional<plan_time>> times =
      time_interleaved(data, plans, plans.size(), budget, q.monitor);

  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!times[i]) continue;
    const auto& [c, timed] = entries[i];
    const double ns = times[i]->seconds * 1e9 / timed_terms(x);
    std::optional<speed>& kept = timed.where == backend::cpu ? c->cpu : c->gpu;
    if (kept && kept->ns <= ns) continue;
    kept = speed{ns, ns * times[i]->spread.relative / 2};
    if (timed.where != c->what().where) continue;
    c->measured.what = timed;
    c->measured.ns_per_element = ns;
  }
}

}  // namespace sumscope::study
