#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "report/analyze/findings_parts.hpp"
#include "report/captions.hpp"
#include "strategy/library.hpp"
#include "strategy/product_job.hpp"

namespace sumscope::report {
namespace {

class trial_writer {
 public:
  trial_writer(std::vector<finding>& said, const input_report& input)
      : input_(input), facts_(*input.diagnosed), truth_(*input.truth), said_(said) {}

  void write() {
    all_reduces();
    trace();
    numpy_axis();
    library_threads();
    product_kernels();
    sensitivities();
  }

 private:
  void say(std::string topic, std::string text, std::vector<std::string> details = {}) {
    said_.push_back({std::move(topic), std::move(text), std::move(details)});
  }

  void numpy_axis() {
    if (!facts_.numpy_axis) return;
    const strided_sum& found = *facts_.numpy_axis;
    say("numpy",
        fmt::format(
            "In simulation NumPy gives {} over this axis of a C-order array, which it adds "
            "left to right in {}. For the same values alone, or over the last axis, it adds "
            "pairwise in {} and gives {}.",
            value_text(found.in_place, found.round_to), name_of(found.in_place_accumulator),
            name_of(found.alone_accumulator), value_text(found.alone, found.round_to)));
  }

  bool moves_leading_digits(double spread) const {
    return spread != 0 && spread >= 1e-3 * std::abs(truth_.round_to(dtype::f64));
  }

  bool is_told_apart(const sensitivity& s) const {
    const library_info* library = s.how.info().library;
    return library != nullptr && library->common && s.varied == condition::threads &&
           moves_leading_digits(s.spread);
  }

  void library_threads() {
    for (const sensitivity& s : facts_.sensitivities) {
      if (!is_told_apart(s)) continue;
      return say(std::string(s.how.info().name),
                 title_of(make_plan(s.how, input_.info.type)) +
                     "'s thread count picks its order. In simulation:",
                 {outcomes_text(s)});
    }
  }

  void product_kernels() {
    if (!facts_.statistic.kernels_differ) return;
    say("kernels",
        fmt::format("A library picks its lanes, blocks and parts by the shapes, the CPU and the "
                    "thread count, which is why a row's result changes with its batch. The kernels "
                    "here that keep to {} disagree in {} of the {} entries studied.",
                    name_of(facts_.accumulator), *facts_.statistic.kernels_differ,
                    input_.entries->count()));
  }

  void all_reduces() {
    if (facts_.all_reduces.empty()) return;
    std::vector<std::string> details;
    std::uint64_t ranks = 0;
    for (const all_reduce& a : facts_.all_reduces) {
      if (a.ranks != ranks) details.push_back(fmt::format("on {}: ", counted(a.ranks, "rank")));
      details.back() += fmt::format("{}{} gives {}", a.ranks != ranks ? "" : ", ", a.strategy,
                                    value_text(a.value, a.wire));
      ranks = a.ranks;
    }
    say("all_reduce",
        fmt::format("An all-reduce adds in the wire type, here {}, and a ring is a chain in that "
                    "type. Simulated, with each rank's own share chained in it too:",
                    name_of(facts_.all_reduces.front().wire)),
        details);
  }

  void trace() {
    if (!facts_.trace) return;
    const rounding_trace& trace = *facts_.trace;
    const dtype type = trace.accumulator;
    std::vector<std::string> details;
    for (const auto& [index, before, term, after] : trace.steps) {
      const rational sum = rational::of(before) + rational::of(term);
      std::string outcome = "overflows to " + value_text(after, type);
      if (std::isfinite(after)) {
        outcome = fmt::format(
            "rounds to {} ({})", value_text(after, type),
            after == before ? "the term is lost" : "error " + figure({rational::of(after) - sum}));
      }
      details.push_back(fmt::format("index {}: {} {} {} {}", index, value_text(before, type),
                                    term < 0 ? '-' : '+',
                                    value_text(std::abs(term), input_.info.type), outcome));
    }
    say("steps",
        fmt::format("Left to right in {} the sum is {}{}. Each inexact step:", name_of(type),
                    value_text(trace.forwards, type),
                    same_number(trace.forwards, trace.backwards)
                        ? ""
                        : ", and right to left it is " + value_text(trace.backwards, type)),
        details);
  }

  static std::string outcomes_text(const sensitivity& s) {
    std::vector<std::uint64_t> settings;
    std::vector<std::string> values;
    for (const auto& [setting, value] : s.outcomes) {
      settings.push_back(setting);
      values.push_back(value_text(value, s.round_to));
    }
    const bool has_runners = s.varied == condition::run && !s.others.given().empty();
    const std::string race = has_runners ? s.others.text() + ' ' : "";
    return fmt::format("{} at {}{}={} gives {}", s.how.text(), race, name_of(s.varied),
                       fmt::join(settings, ","), fmt::join(values, ", "));
  }

  void sensitivities() {
    std::vector<std::string> moving;
    std::vector<std::string> steady;
    std::vector<const sensitivity*> shown;
    for (const condition_info& c : all_conditions()) {
      const sensitivity* first = nullptr;
      std::vector<const sensitivity*> tried;
      for (const sensitivity& s : facts_.sensitivities) {
        if (s.varied == c.id) tried.push_back(&s);
        if (s.varied == c.id && s.spread != 0 && first == nullptr) first = &s;
      }
      if (tried.empty()) continue;
      (first != nullptr ? moving : steady).emplace_back(c.name);
      if (first == nullptr && tried.size() == 1 && input_.results.size() > 1)
        steady.back() += " in " + tried[0]->how.text();
      if (first != nullptr) shown.push_back(first);
    }
    const std::string start = input_.comparable().size() == input_.results.size()
                                  ? "In simulation"
                                  : "In simulation, leaving out the strategies with other types,";
    const std::string bits =
        is_sliced(input_) ? fmt::format("this {}'s bits", output_noun(input_)) : "the bits";
    if (moving.empty()) {
      if (steady.empty() ||
          all_rows_give(input_, input_.comparable().front()->values[input_.worst_slice],
                        facts_.round_to))
        return;
      say("conditions",
          fmt::format("{} no value tried of {} moves {}.", start, join_words(steady, "or"), bits));
      return;
    }
    double spread = 0;
    for (const sensitivity& s : facts_.sensitivities) spread = std::max(spread, s.spread);
    std::string text = fmt::format("{} {} move with {}", start, bits, join_words(moving, "and"));
    if (!steady.empty()) text += fmt::format(" (not with {})", join_words(steady, "or"));
    if (std::isfinite(spread)) {
      text += ", by up to " + figure(spread);
      if (!truth_.is_zero()) {
        const int spacing = spacing_exponent(truth_.finite->binary_exponent(), facts_.round_to);
        text += fmt::format(" ({})", ulps_text(std::ldexp(spread, -spacing)));
      }
    }
    // The widest that the machine chooses. One example does while the leading digits stay put.
    std::ranges::sort(shown, {}, [](const sensitivity* s) {
      return std::pair(s->varied == condition::shuffle ? 0 : -s->spread, s->varied);
    });
    const std::size_t examples = moves_leading_digits(spread) ? 3 : 1;
    std::erase_if(shown, [&](const sensitivity* s) { return is_told_apart(*s); });
    shown.resize(std::min(shown.size(), examples));
    std::vector<std::string> details;
    details.reserve(shown.size());
    for (const sensitivity* s : shown) details.push_back(outcomes_text(*s));
    say("conditions", text + (details.empty() ? '.' : ':'), details);
  }

  const input_report& input_;
  const diagnosis& facts_;
  const exact_number& truth_;
  std::vector<finding>& said_;
};

}  // namespace

std::string value_text(double value, dtype type) {
  return shortest_text(value, size_of(type) == 2 ? dtype::f64 : type);
}

bool all_rows_give(const input_report& input, double value, dtype type) {
  return std::ranges::all_of(input.comparable(), [&](const result* r) {
    return same_number(round_to(r->values[input.worst_slice], type), value);
  });
}

std::string comparable_text(const input_report& input) {
  const std::vector<const result*> rows = input.comparable();
  if (rows.size() == 1) return rows[0]->what.how.text();
  if (rows.size() == input.results.size()) return "every strategy here";
  const arithmetic& types = rows[0]->what.types;
  const auto adding_alike = std::ranges::count(
      input.results, types.accumulate, [](const result& r) { return r.what.types.accumulate; });
  if (std::ranges::any_of(input.results, [](const result& r) { return narrows(r.what); }))
    return fmt::format("every strategy here that keeps to {}", name_of(types.accumulate));
  return fmt::format("every strategy here that adds in {}{}", name_of(types.accumulate),
                     adding_alike == std::ssize(rows)
                         ? ""
                         : fmt::format(" with its result in {}", name_of(types.round_to)));
}

void add_trial_findings(std::vector<finding>& said, const input_report& input) {
  trial_writer(said, input).write();
}

}  // namespace sumscope::report
