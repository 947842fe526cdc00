#include "study/sweep/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "model/bounds.hpp"
#include "study/axis.hpp"
#include "study/sweep/timing.hpp"
#include "study/timing.hpp"
#include "sum/pairs.hpp"
#include "sum/threads.hpp"

namespace sumscope::study {
namespace {

// Batches of runs grow until they take this long, so that Ctrl-C and plots keep up.
constexpr double batch_seconds = 0.05;

}  // namespace

row_maker::row_maker(const sweep_question& what, const sweep_schedule& schedule,
                     tested_array& tested, input_report& input, const sweep_listener& listener)
    : what_(what),
      schedule_(schedule),
      tested_(tested),
      input_(input),
      listener_(listener),
      data_(tested.data(), tested.with()),
      bounds_(schedule.strategy_count) {}

void row_maker::evaluate(progress& monitor) {
  input_.results.reserve(schedule_.cell_count * schedule_.strategy_count);
  for (const sweep_task& task : schedule_.tasks) {
    first_rows_.push_back(input_.results.size());
    evaluate(task, monitor);
  }
  first_rows_.push_back(input_.results.size());
}

void row_maker::evaluate(const sweep_task& task, progress& monitor) {
  const std::string activity = printable(input_.info.name) + ": " + task.what.how.text();
  const auto report = [&] {
    monitor.report(activity,
                   static_cast<double>(evaluated_) / static_cast<double>(schedule_.evaluations));
  };
  report();
  const plan what = formed(task.what, input_.info);
  job work = data_.job_for(what);
  const std::uint64_t slice_count = tested_.count();
  const auto result_of = [&](std::span<const double> found) {
    result r{placed(what, work.what().place), {found.begin(), found.end()}};
    tested_.take_remainders(r);
    tested_.add_errors(r);
    if (what_.bounds && r.worst && tested_.has_bounds())
      r.bound = bound(r, task.strategy_index, work);
    ++evaluated_;
    return r;
  };

  const std::span<const std::uint64_t> runs = schedule_.runs;
  if (!task.each_run) {
    const result r = result_of(work.run());
    for (std::size_t i = 0; i < std::max<std::size_t>(runs.size(), 1); ++i) add_rows(task, r, i);
    return;
  }
  double first_batch = 0;
  for (std::size_t done = 0, size = 1; done < runs.size();) {
    if (done != 0) report();
    const stopwatch clock;
    const std::size_t count = std::min(size, runs.size() - done);
    const std::vector<double> found = run_batch(work, runs.subspan(done, count));
    // A model repeats what comes before its race for every batch, so that must not be most of one.
    if (done == 0) first_batch = clock.seconds();
    if (clock.seconds() < std::max(batch_seconds, 2 * first_batch)) size *= 4;
    for (std::size_t i = 0; i < count; ++i) {
      add_rows(task, result_of(std::span(found).subspan(i * slice_count, slice_count)), done++);
    }
  }
}

// A kernel has the machine to itself. A model's races are shared among the cores.
std::vector<double> row_maker::run_batch(job& work, std::span<const std::uint64_t> runs) {
  constexpr std::uint64_t min_share = 1 << 20;  // elements; a thread takes some 50 µs to start
  const std::uint64_t shares = std::min<std::uint64_t>(
      {available_cores(), runs.size(), runs.size() * work.data().all.count / min_share});
  if (work.what().where != backend::model || shares < 2) return work.run_each(runs);
  const std::uint64_t slice_count = tested_.count();
  std::vector<double> all(runs.size() * slice_count);
  run_on_threads(shares, [&](unsigned share) {
    const std::size_t first = runs.size() * share / shares;
    const std::size_t last = runs.size() * (share + 1) / shares;
    std::ranges::copy(
        job(work.what(), work.data(), work.with()).run_each(runs.subspan(first, last - first)),
        all.data() + first * slice_count);
  });
  return all;
}

// One bound serves every outcome of a race, and every condition that the order does not depend on.
std::optional<double> row_maker::bound(const result& r, std::size_t strategy_index,
                                       const job& work) {
  const std::uint64_t slice = r.worst->slice;
  const double value = r.values[slice];
  if (!std::isfinite(value)) return std::nullopt;
  const double rounding = value == 0 ? 0 : half_spacing(value, r.what.types.round_to);
  std::vector<known_bound>& known =
      bounds_[strategy_index][restricted(r.what.at, r.what.depends_on())];
  for (const known_bound& k : known) {
    if (k.slice == slice && k.rounding == rounding) return k.bound;
  }
  // With many slices a bound is cheap, and a search of them all would not be.
  constexpr std::size_t max_kept = 256;
  if (known.size() == max_kept) known.clear();
  for_each_pair(work.data(), work.with(), slice, slice + 1,
                [&](std::uint64_t, values terms, values others) {
                  known.push_back(
                      {slice, rounding, bound_for(r.what.for_slice(slice), terms, others, value)});
                });
  return known.back().bound;
}

void row_maker::add_rows(const sweep_task& task, const result& r, std::size_t run_index) {
  for (const std::uint32_t first_cell : task.cells) {
    const std::uint64_t cell = first_cell + run_index * schedule_.run_stride;
    places_.push_back(task.strategy_index * schedule_.cell_count + cell);
    result& row = input_.results.emplace_back(r);
    row.what.at = what_.over.cell(cell, r.what.at);
    row.reused = first_cell != task.cells.front() || (run_index != 0 && !task.each_run);
    if (listener_.row) listener_.row(input_, row);
  }
}

std::uint64_t row_maker::time(double budget, bool first_cell_only, progress& monitor) {
  const double count = timed_terms(tested_.data());
  if (count == 0) return 0;
  std::vector<const plan*> plans;
  std::vector<std::size_t> tasks;
  for (std::size_t i = 0; i < schedule_.tasks.size(); ++i) {
    const plan& p = schedule_.tasks[i].what;
    if (p.where == backend::model || (first_cell_only && i >= schedule_.strategy_count)) continue;
    plans.push_back(&p);
    tasks.push_back(i);
  }
  // The first cell has a task for each strategy.
  const auto essential =
      budget > 0 ? std::ranges::lower_bound(tasks, schedule_.strategy_count) - tasks.begin() : 0;
  const auto times = time_interleaved(data_, plans, essential, budget, monitor);
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (!times[i]) continue;
    for (std::size_t at = first_rows_[tasks[i]]; at < first_rows_[tasks[i] + 1]; ++at) {
      result& row = input_.results[at];
      if (row.reused) continue;
      row.ns_per_element = times[i]->seconds * 1e9 / count;
      row.timing = times[i]->spread;
    }
  }
  return plans.size() - times.size();
}

void row_maker::finish() {
  // Close the gaps of the rows that were never made, and then follow the cycles, so that the rows
  // need no second copy.
  std::vector<std::uint32_t> before(schedule_.cell_count * schedule_.strategy_count);
  for (const std::uint32_t place : places_) before[place] = 1;
  std::exclusive_scan(before.begin(), before.end(), before.begin(), 0U);
  for (std::uint32_t& place : places_) place = before[place];
  for (std::size_t i = 0; i < places_.size(); ++i) {
    while (places_[i] != i) {
      std::swap(input_.results[i], input_.results[places_[i]]);
      std::swap(places_[i], places_[places_[i]]);
    }
  }
  if (const result* worst = input_.worst()) {
    input_.worst_slice = worst->worst->slice;
    input_.truth = worst->worst->truth;
  }
}

}  // namespace sumscope::study
