#include "study/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "operation/totals.hpp"
#include "strategy/job.hpp"
#include "study/axis.hpp"
#include "study/explain/steps.hpp"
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
        "with so many values, only the {} most usual of {} orders were tried; {} tries them all",
        first_over - candidates_.begin(), candidates_.size(), option_text("exhaustive")));
    candidates_.erase(first_over, candidates_.end());
  }

  void examine(const explain_input& input) {
    const values x = input.array.data;
    explain_evidence& on = evidence_.emplace_back(explain_evidence{input, asked_, candidates_});
    const operands stored{input.array, input.with, slices::whole(x)};
    on.truth = true_result(stored, 0, asked_.chosen.op);
    on.values.resize(candidates_.size());
    on.types.resize(candidates_.size());
    run_in_batches(candidates_.size(), x.count, printable(input.array.info.name), monitor_,
                   [&](std::size_t i) {
                     const plan p = candidates_[i].plan_for(input);
                     on.values[i] = p.never_rounds() && stored.has_remainders()
                                        ? on.truth.round_to(p.types.round_to)
                                        : run_once(p, x, input.with.data);
                     on.types[i] = p.types.round_to;
                   });

    question whole;
    whole.chosen = asked_.chosen;
    input_report& about = done_.data.inputs.emplace_back(*start_report(input.array.info, whole));
    about.truth = on.truth;
    if (asked_.chosen.op.takes_two()) about.with = input.with.info;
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
          label_library(library_title({&candidates_[i], 1}, {&on.input, 1}),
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

  order_match match_of(const std::vector<std::size_t>& group,
                       const std::vector<std::vector<std::size_t>>& all) const {
    const explain_candidate& first = candidates_[group.front()];
    order_match m;
    for (const std::size_t i : group) m.plans.push_back(candidates_[i].plan_for(inputs_.front()));
    m.settings_tried = std::ranges::count_if(
        candidates_, [&](const explain_candidate& c) { return alike(c, first); });
    m.family = library_title(m.plans.front());
    // Cards of other architectures are in groups of their own.
    std::vector<explain_candidate> kin = {first};
    for (const std::vector<std::size_t>& other : all) {
      const explain_candidate& c = candidates_[other.front()];
      if (m.family.empty() || c.own_types != first.own_types ||
          library_title(c.plan_for(inputs_.front())) != m.family)
        continue;
      for (const std::size_t i : other) {
        if (candidates_[i].chosen.at[condition::offset] == first.chosen.at[condition::offset])
          kin.push_back(candidates_[i]);
      }
    }
    m.library = library_title(kin, inputs_);
    m.doubt = doubt_in(first);
    m.other_operation = first.kind == explain_candidate::family::other_operation;
    m.settled = settled_conditions(first, inputs_, asked_.chosen.at.given());
    m.own_types = first.own_types;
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

  // Orders that give the same results had one chance between them of matching by luck.
  std::size_t rivals_of(const explain_candidate& best) const {
    std::set<std::vector<std::uint64_t>> results;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      if (candidates_[i].rank() > best.rank()) continue;
      std::vector<std::uint64_t> own;
      own.reserve(evidence_.size());
      for (const explain_evidence& on : evidence_) own.push_back(bits_of(on.values[i]));
      results.insert(std::move(own));
    }
    return results.size();
  }

  // With the types of `like`.
  bool prints_all(std::string_view name, const explain_candidate& like, std::size_t k) const {
    return std::ranges::all_of(evidence_, [&](const explain_evidence& on) {
      const arithmetic types = like.plan_for(on.input).types;
      choices chosen = asked_.chosen;
      chosen.at = {};
      chosen.accumulate = types.accumulate;
      chosen.round_to = types.round_to;
      const values x = on.input.array.data;
      const plan p = make_plan(strategy::parse(name), x.type, chosen);
      const double value =
          p.never_rounds() ? on.truth.round_to(types.round_to) : run_once(p, x, on.input.with.data);
      return on.input.printed[k].matches(value, types.round_to);
    });
  }

  // Sets the chance, and the cause if that is small. Shuffling the data makes unrelated orders of
  // one kind, so it cannot show that a value is beyond the reach of other kinds.
  void weigh_match(explanation& e, const explain_candidate& best, std::size_t k,
                   std::uint64_t work) const {
    const auto accumulator = [&](const plan& p) { return p.types.accumulate; };
    const bool accurate =
        holds(accumulator(best.plan_for(inputs_[0])), accumulator(evidence_[0].plan_of("naive"))) &&
        prints_all("exact", best, k);
    // What a tree prints too says nothing for a chain.
    const bool tree = prints_all("pairwise:leaf=1", best, k);
    const bool loop = !accurate && !tree && prints_all("naive", best, k);
    double each = 1;
    double as_far = 1;
    for (value_reading& r : e.readings) {
      const explain_evidence& on = evidence_[r.input];
      const plan own = best.plan_for(on.input);
      // An accurate sum is weighed against an ordinary one.
      const bool ordinary = accurate || !own.depends_on().contains(condition::shuffle);
      plan usual = on.plan_of("pairwise");
      if (!holds(own.types.round_to, usual.types.round_to))
        usual.types.round_to = own.types.round_to;
      const printed_number& printed = on.input.printed[k];
      // Digits that the usual type does not have show a wider accumulator, and nothing more.
      const dtype narrow = usual.types.round_to;
      if (holds(own.types.accumulate, usual.types.accumulate) &&
          !printed.matches(on.truth.round_to(narrow), narrow))
        usual.types = own.types;
      r.shuffles = try_shuffles(on, ordinary ? usual : own, printed, work, monitor_);
      // A large error points to a chain, but not to which of the many unusual ones.
      const bool steady =
          r.shuffles.is_most() && printed.number().finite && !(tree && e.orders.is_most());
      if (loop || steady) r.as_far = count_as_far(on, own.types, printed, r.shuffles);
      each *= (r.shuffles.trials != 0 ? r.shuffles : r.orders).share();
      if (r.stands_out()) as_far = std::min(as_far, r.as_far.share());
    }
    const auto rivals = static_cast<double>(rivals_of(best));
    e.chance = as_far * -std::expm1(rivals * std::log1p(-each));
    if (*e.chance >= unlikely_chance || e.says_little()) return;
    if (e.rounding && e.rounding->shared) e.cause = e.rounding->kind;
    if (accurate) e.cause = explain_cause::accurate_sum;
    if (loop) e.cause = explain_cause::plain_loop;
  }

  std::optional<partial_match> printing_most(std::size_t k) const {
    std::optional<partial_match> best;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      const auto count = std::ranges::count_if(
          evidence_, [&](const explain_evidence& on) { return on.prints(i, on.input.printed[k]); });
      if (count > (best ? best->count : 1)) best = partial_match{candidates_[i].how, count};
    }
    return best;
  }

  // A formula explains values that no order prints, if it prints them all.
  void try_formulas(explanation& e, std::size_t k, std::uint64_t work) const {
    for (const value_reading& r : e.readings) {
      const explain_evidence& on = evidence_[r.input];
      e.cause = formula_that_prints(on, on.input.printed[k], r, work, monitor_);
      if (!e.cause) return;
    }
    e.found = explain_verdict::order;
    for (value_reading& r : e.readings) r.alone = std::min(r.alone, e.found);
  }

  // What a value's own reading leaves to be said.
  std::vector<slip> look_further(value_reading& r, const explanation& e, std::size_t k,
                                 std::uint64_t work) const {
    const explain_evidence& on = evidence_[r.input];
    const printed_number& printed = on.input.printed[k];
    if (r.alone != explain_verdict::library || (!e.matches.empty() && !e.matches[0].own_types)) {
      if (std::vector<slip> hint = fit_flushed_subnormals(on, printed); !hint.empty()) return hint;
    }
    if (r.alone > explain_verdict::rounding_size) return likely_slips(on, printed, r);
    if (r.alone != explain_verdict::library && !e.cause) {
      if (std::vector<slip> hint = fit_nearer_operation(on, printed); !hint.empty()) return hint;
    }
    if (e.says_little() && printed.number().finite) {
      // A one-pass variance has few bits, and so can look like the true one rounded.
      const printed_number whole = printed.unrounded();
      const value_reading again = take_reading(on, whole);
      if (again.alone > explain_verdict::rounding_size &&
          formula_that_prints(on, whole, again, work, monitor_)) {
        return {{slip::kind::exactly_one_pass}};
      }
    }
    if (r.alone != explain_verdict::library && !e.cause && printed.number().finite) {
      r.nudges = try_nudges(on, printed, work, monitor_);
    }
    return {};
  }

  void explain_value(std::size_t k) {
    const std::vector<std::vector<std::size_t>> groups = matching(k);
    const std::uint64_t work = work_for_trials / (inputs_.size() * inputs_.front().printed.size());
    explanation e;
    e.orders.trials = candidates_.size();
    e.found = explain_verdict::rounding_size;
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      const printed_number& printed = inputs_[input].printed[k];
      monitor_.report("judging " + printed.text(), -1);
      value_reading& r = e.readings.emplace_back(take_reading(evidence_[input], printed));
      r.input = input;
      e.found = std::max(e.found, r.alone);
      for (const std::vector<std::size_t>& group : groups) list_as_results(input, group);
    }
    for (const std::vector<std::size_t>& group : groups) {
      e.matches.push_back(match_of(group, groups));
      e.orders.hits += group.size();
    }
    if (groups.empty()) {
      try_formulas(e, k, work);
      e.closest = printing_most(k);
    } else {
      const explain_candidate& best = candidates_[groups[0][0]];
      e.found = best.is_library() ? explain_verdict::library : explain_verdict::order;
      e.rounding = find_rounding(e.matches, evidence_, k);
      weigh_match(e, best, k, work);
    }
    for (value_reading& r : e.readings) r.slips = look_further(r, e, k, work);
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
  operand_reader factors(what.asked, first, monitor);
  explain_report done = what.asked.chosen.op.per_slice()
                            ? search(pair_inputs(feed, what, factors), what, monitor).run()
                            : explain_outputs(feed, what, factors, monitor);
  factors.add_notes(done.data);
  return done;
}

}  // namespace

std::string_view name_of(explain_verdict v) {
  constexpr std::string_view names[] = {"library", "order", "rounding_size", "too_far",
                                        "different_data"};
  return names[static_cast<int>(v)];
}

std::string_view name_of(explain_cause c) {
  constexpr std::string_view names[] = {"plain_loop",        "accurate_sum",   "compensated_loop",
                                        "one_pass_variance", "fused_rounding", "narrow_split_k",
                                        "tf32_factors"};
  return names[static_cast<int>(c)];
}

bool explain_report::explained() const {
  return std::ranges::all_of(explanations, &explanation::explained);
}

void run_in_batches(std::size_t count, std::uint64_t elements, std::string_view activity,
                    progress& monitor, const std::function<void(std::size_t)>& work) {
  // Some 20 ms for each thread. A call may copy the data, so long inputs get fewer threads.
  constexpr std::uint64_t elements_in_a_batch = 10'000'000;
  constexpr std::uint64_t max_elements_at_once = std::uint64_t{1} << 31;
  const std::uint64_t each = elements + 1000;
  const auto threads = static_cast<unsigned>(
      std::clamp<std::uint64_t>(max_elements_at_once / each, 1, std::min(available_cores(), 16U)));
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
  data_report reading;
  explain_report done = explain_fed(
      [&](const std::function<void(io::array)>& use) {
        for (const io::request& one : wanted) {
          const std::unique_ptr<io::input> source = io::open(request_for(one, what.asked), monitor);
          load_each(*source, use);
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
