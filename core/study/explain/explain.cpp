#include "study/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "strategy/job.hpp"
#include "study/axis.hpp"
#include "study/explain/steps.hpp"
#include "study/statistic_truth.hpp"
#include "sum/threads.hpp"

namespace sumscope::study {
namespace {

using rarity = explain_candidate::rarity;

// Work is counted in elements added, not in seconds, so that every machine gives the same answer.
constexpr double work_for_candidates = 3e9;
constexpr std::uint64_t work_for_trials = 1'000'000'000;
constexpr std::uint64_t work_for_bounds = 50'000'000;

class search {
 public:
  search(std::vector<explain_input> inputs, const explain_question& what, progress& monitor)
      : inputs_(std::move(inputs)),
        asked_(what.asked),
        monitor_(monitor),
        candidates_(explain_candidates(inputs_, asked_)) {
    if (!what.exhaustive) keep_to_the_budget();
  }

  explain_report run() {
    evidence_.reserve(inputs_.size());
    for (const explain_input& input : inputs_) examine(input);
    // Several inputs have one value each, so there is then one explanation.
    for (std::size_t k = 0; k < inputs_.front().printed.size(); ++k) explain_value(k);
    return std::move(done_);
  }

 private:
  void keep_to_the_budget() {
    double work = 0;
    const auto first_over = std::ranges::find_if(candidates_, [&](const explain_candidate& c) {
      for (const explain_input& in : inputs_) {
        work += c.cost(in.array.info.type) * static_cast<double>(in.array.data.count);
      }
      const bool essential =
          c.met == rarity::usual && (c.is_library() || !asked_.strategies.empty());
      return work > work_for_candidates && !essential;
    });
    if (first_over == candidates_.end()) return;
    done_.data.note(fmt::format(
        "with so many values, only the {} most usual of {} orders were tried; --exhaustive tries "
        "them all",
        first_over - candidates_.begin(), candidates_.size()));
    candidates_.erase(first_over, candidates_.end());
  }

  void examine(const explain_input& input) {
    const values x = input.array.data;
    explain_evidence& on = evidence_.emplace_back(explain_evidence{input, asked_, candidates_});
    const operands stored{input.array, input.with, slices::whole(x)};
    on.truth = true_result(stored, 0, asked_.chosen.op, asked_.chosen.stat);
    on.values.resize(candidates_.size());
    on.types.resize(candidates_.size());
    run_in_batches(candidates_.size(), x.count, printable(input.array.info.name), monitor_,
                   [&](std::size_t i) {
                     const plan p = candidates_[i].plan_for(input);
                     on.values[i] = adds_exactly(p) && stored.has_remainders()
                                        ? on.truth.round_to(p.types.round_to)
                                        : run_once(p, x, input.with.data);
                     on.types[i] = p.types.round_to;
                   });

    question whole;
    whole.chosen = asked_.chosen;
    input_report& about = done_.data.inputs.emplace_back(*start_report(input.array.info, whole));
    about.truth = on.truth;
    if (asked_.chosen.stat.is_dot()) about.with = input.with.info;
    if (x.count == 0) done_.data.note(quote(about.info.name) + " has no values");
    done_.outcomes.push_back(outcomes_of(on));
    listed_.emplace_back();
  }

  std::vector<distinct_result> outcomes_of(const explain_evidence& on) const {
    std::map<std::pair<bool, double>, distinct_result> distinct;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      const double value = on.values[i];
      const std::pair key(std::isnan(value), std::isnan(value) ? 0 : value);
      distinct_result& o =
          distinct.try_emplace(key, distinct_result{value, on.types[i], 0, {}}).first->second;
      ++o.orders;
      if (!candidates_[i].is_library() || candidates_[i].met != rarity::usual) continue;
      const plan p = candidates_[i].plan_for(on.input);
      const std::string title =
          label_library(library_title(candidates_[i], {&on.input, 1}),
                        library_doubt(p, on.input.array.data.count).has_value());
      if (std::ranges::count(o.libraries, title) == 0) o.libraries.push_back(title);
    }
    std::vector<distinct_result> all;
    all.reserve(distinct.size());
    for (auto& [key, o] : distinct) all.push_back(std::move(o));
    return all;
  }

  static bool alike(const explain_candidate& a, const explain_candidate& b) {
    return a.how == b.how && a.chosen.accumulate == b.chosen.accumulate &&
           a.chosen.round_to == b.chosen.round_to;
  }

  std::optional<std::string> doubt_in(const explain_candidate& c) const {
    for (const explain_input& input : inputs_) {
      if (auto doubt = library_doubt(c.plan_for(input), input.array.data.count)) return doubt;
    }
    return std::nullopt;
  }

  // The candidates that print value `k` of every input, a list for each strategy, best first.
  std::vector<std::vector<std::size_t>> matching(std::size_t k) const {
    std::vector<std::vector<std::size_t>> groups;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      if (!std::ranges::all_of(evidence_, [&](const explain_evidence& on) {
            return on.prints(i, on.input.printed[k]);
          })) {
        continue;
      }
      auto group = std::ranges::find_if(
          groups, [&](const auto& g) { return alike(candidates_[g.front()], candidates_[i]); });
      if (group == groups.end()) group = groups.emplace(group);
      group->push_back(i);
    }
    std::ranges::stable_sort(groups, {}, [&](const auto& g) {
      const explain_candidate& first = candidates_[g.front()];
      return std::pair(first.rank(), doubt_in(first).has_value());
    });
    return groups;
  }

  order_match match_of(const std::vector<std::size_t>& group) const {
    const explain_candidate& first = candidates_[group.front()];
    order_match m;
    for (const std::size_t i : group) m.plans.push_back(candidates_[i].plan_for(inputs_.front()));
    m.settings_tried = std::ranges::count_if(
        candidates_, [&](const explain_candidate& c) { return alike(c, first); });
    m.library = library_title(first, inputs_);
    m.doubt = doubt_in(first);
    m.other_operation = first.kind == explain_candidate::family::other_operation;
    const condition_set settled = settled_conditions(first, inputs_, asked_.chosen.at.given());
    m.where = settings_text(m, first.own_types, settled);
    return m;
  }

  void list_as_results(std::size_t input, const std::vector<std::size_t>& group) {
    const explain_evidence& on = evidence_[input];
    const values x = on.input.array.data;
    for (const std::size_t i : group) {
      if (!listed_[input].insert(i).second) continue;
      monitor_.report("listing the matches", -1);
      result r{candidates_[i].plan_for(on.input), {on.values[i]}};
      r.worst = slice_error{0, on.truth, deviation_of(on.values[i], on.truth, on.types[i])};
      bound_work_ += x.count;
      if (bound_work_ <= work_for_bounds && !on.input.has_remainders()) {
        const job work(r.what, slices::whole(x), on.input.with.data);
        r.bound = bound_for(r.what, work.data().all, work.with(), on.values[i]);
      }
      done_.data.inputs[input].results.push_back(std::move(r));
    }
  }

  // Each order that ranks as high as the best had its own chance of matching by luck.
  double chance_of(const explanation& e, const explain_candidate& best) const {
    double each = 1;
    for (const value_reading& r : e.readings) {
      const hit_count& t = r.shuffles.trials != 0 ? r.shuffles : r.orders;
      each *= static_cast<double>(t.hits + 1) / static_cast<double>(t.trials + 1);
    }
    const auto rivals = std::ranges::count_if(
        candidates_, [&](const explain_candidate& c) { return c.rank() <= best.rank(); });
    return -std::expm1(static_cast<double>(rivals) * std::log1p(-each));
  }

  void explain_value(std::size_t k) {
    const std::vector<std::vector<std::size_t>> groups = matching(k);
    const explain_candidate* best = groups.empty() ? nullptr : &candidates_[groups[0][0]];
    const std::uint64_t work = work_for_trials / (inputs_.size() * inputs_.front().printed.size());
    explanation e;
    e.orders.trials = candidates_.size();
    e.found = explain_verdict::rounding_size;
    std::vector<std::vector<finding>> slips(inputs_.size());
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      const explain_evidence& on = evidence_[input];
      const printed_number& printed = on.input.printed[k];
      monitor_.report("judging " + printed.text(), -1);
      value_reading& r = e.readings.emplace_back(take_reading(on, printed));
      r.input = input;
      e.found = std::max(e.found, r.alone);
      if (best != nullptr) r.shuffles = try_shuffles(on, *best, printed, work, monitor_);
      if (r.alone == explain_verdict::order || r.alone == explain_verdict::rounding_size) {
        r.nudges = try_nudges(on, printed, work, monitor_);
      } else if (r.alone != explain_verdict::library) {
        slips[input] = likely_slips(on, printed, r);
      }
      for (const std::vector<std::size_t>& group : groups) list_as_results(input, group);
    }
    for (const std::vector<std::size_t>& group : groups) {
      e.matches.push_back(match_of(group));
      e.orders.hits += group.size();
    }
    if (best != nullptr) {
      e.found = best->is_library() ? explain_verdict::library : explain_verdict::order;
      e.chance = chance_of(e, *best);
    }
    put_in_words(e, done_, slips);
    done_.explanations.push_back(std::move(e));
  }

  std::vector<explain_input> inputs_;
  const question& asked_;
  progress& monitor_;
  std::vector<explain_candidate> candidates_;
  std::vector<explain_evidence> evidence_;
  std::vector<std::set<std::size_t>> listed_;  // the candidates among each input's results
  std::uint64_t bound_work_ = 0;
  explain_report done_;
};

explain_report explain_fed(const array_feed& feed, const io::request* first,
                           const explain_question& what, progress& monitor) {
  if (what.asked.chosen.where.value_or(backend::model) != backend::model) {
    throw error("explain simulates every order, so it takes no backend but model");
  }
  partner factors(what.asked, first, monitor);
  explain_report done = search(pair_inputs(feed, what, factors), what, monitor).run();
  factors.add_notes(done.data);
  return done;
}

}  // namespace

std::string_view name_of(explain_verdict v) {
  constexpr std::string_view names[] = {"library", "order", "rounding_size", "too_far",
                                        "different_data"};
  return names[static_cast<int>(v)];
}

bool explain_report::explained() const {
  return std::ranges::all_of(explanations, &explanation::explained);
}

void run_in_batches(std::size_t count, std::uint64_t elements, std::string_view activity,
                    progress& monitor, const std::function<void(std::size_t)>& work) {
  // Some 20 ms for each thread. A call may copy the data, so long inputs get fewer threads.
  constexpr std::uint64_t elements_in_a_batch = 10'000'000;
  constexpr std::uint64_t most_elements_at_once = std::uint64_t{1} << 31;
  const std::uint64_t each = elements + 1000;
  const auto threads = static_cast<unsigned>(
      std::clamp<std::uint64_t>(most_elements_at_once / each, 1, std::min(available_cores(), 16U)));
  const std::size_t batch = threads * std::max<std::size_t>(elements_in_a_batch / each, 1);
  for (std::size_t first = 0; first < count; first += batch) {
    monitor.report(activity, static_cast<double>(first) / static_cast<double>(count));
    std::atomic<std::size_t> next = first;
    const std::size_t last = std::min(count, first + batch);
    run_on_threads(threads, [&](unsigned) {
      for (std::size_t i = next++; i < last; i = next++) work(i);
    });
  }
}

explain_report explain(const std::vector<io::request>& wanted, const explain_question& what,
                       progress& monitor) {
  report reading;
  explain_report done = explain_fed(
      [&](const std::function<void(io::array)>& use) {
        for (const io::request& one : wanted) {
          const std::unique_ptr<io::input> source = io::open(request_for(one, what.asked), monitor);
          source->load_each(use);
          for (const std::string& note : source->notes()) reading.note(note);
        }
      },
      wanted.empty() ? nullptr : wanted.data(), what, monitor);
  done.data.notes.insert(done.data.notes.begin(), reading.notes.begin(), reading.notes.end());
  return done;
}

explain_report explain(std::vector<io::array> arrays, const explain_question& what,
                       progress& monitor) {
  return explain_fed(
      [&](const std::function<void(io::array)>& use) {
        for (io::array& data : arrays) use(std::move(data));
      },
      nullptr, what, monitor);
}

}  // namespace sumscope::study
