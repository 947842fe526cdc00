// Where nothing qualifies: each single change to the demands that would let something through.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "report/advise/parts.hpp"

namespace sumscope::report {
namespace {

using suggestions = std::vector<std::string>;

template <class Test, class Cost>
const candidate* cheapest(const advice& a, Test passes, Cost cost) {
  const candidate* found = nullptr;
  for (const candidate& c : a.candidates) {
    if (passes(c) && (found == nullptr || cost(c) < cost(*found))) found = &c;
  }
  return found;
}

void relax_budget(suggestions& into, const advice& a, const advice_report& done) {
  const candidate* closest = cheapest(
      a, [](const candidate& c) { return c.moves_with.empty(); },
      [](const candidate& c) {
        return std::tuple(c.worst.size, c.worst.error.rank, !c.never_rounds());
      });
  if (closest == nullptr) return;
  const trial_error& worst = closest->worst;
  const std::string name = candidate_text(*closest);
  const dtype result = closest->what().types.round_to;
  const bool absolute = done.wanted.absolute();
  if (!worst.error.absolute.finite) {
    if (!worst.error.correctly_rounded) return;
    into.push_back(result == dtype::f64
                       ? fmt::format("No type holds this result: scale the data down{}.",
                                     done.chosen.op.is_statistic() || !done.chosen.op.per_slice()
                                         ? ""
                                         : ", or use " + option_text("op", "mean"))
                       : fmt::format("Use {}: the true result overflows {}.",
                                     option_text("round-to", "f64"), name_of(result)));
  } else if (std::isinf(worst.size)) {
    into.push_back(fmt::format(
        "Use {} in place of {}: a true result of 0 has no ulps, and {} misses it by {}.",
        option_text("max-error"), option_text("max-ulp"), name,
        bound_figure(worst.error.rank.size)));
  } else {
    into.push_back(fmt::format("Raise {} to {}, which {} meets.",
                               option_text(absolute ? "max-error" : "max-ulp"),
                               bound_figure(worst.size), name));
    if (!closest->never_rounds()) return;
    into.back() += fmt::format(" No {} value is nearer the true result.", name_of(result));
    if (!absolute) into.back() += " At 0.5, it is guaranteed for any data.";
    // Rounding to f64 errs by at most 2^-53 of the result.
    const double truth = std::abs(closest->measured.worst->truth.round_to(dtype::f64));
    if (absolute && result != dtype::f64 && !done.input_of(a)->has_arrays() &&
        truth * 0x1p-52 <= done.wanted.budget->limit) {
      into.emplace_back("Use " + option_text("round-to", "f64") +
                        ", which holds more of the result.");
    }
  }
}

void relax_sameness(suggestions& into, const advice& a, const advice_report& done) {
  const auto named = [](condition_set set, bool batch) {
    std::vector<std::string> names;
    if (batch) names.emplace_back("batch");
    for (const condition c : set.members()) names.emplace_back(name_of(c));
    return names;
  };
  const std::vector<std::string> all =
      named(done.wanted.same_across, done.wanted.same_in_any_batch);
  const auto dropped = [&](const candidate& c) {
    // Every demand implies `run`, so a race is admitted only if they all go.
    if (c.moves_with.contains(condition::run)) return std::vector(all);
    condition_set asked;
    bool batch = false;
    for (const condition each : c.moves_with.members()) {
      if (done.wanted.same_across.contains(each)) asked.insert(each);
      batch = batch || (done.wanted.same_in_any_batch && moved_by_batch.contains(each));
    }
    return named(asked, batch);
  };
  const candidate* nearest = cheapest(
      a, [](const candidate& c) { return !c.moves_with.empty() && c.worst.holds; },
      [&](const candidate& c) {
        return std::tuple(dropped(c).size(), c.what().how.info().slow, has_unusual_accumulator(c),
                          c.what().how.info().depends_on.members().size());
      });
  if (nearest == nullptr) return;
  const std::vector<std::string> names = dropped(*nearest);
  into.push_back(fmt::format(
      "{} {}, which admits {}.",
      names == all ? "Leave out" : fmt::format("Drop {} from", join_words(names, "and")),
      option_text("same-across"), candidate_text(*nearest)));
}

// `exact` meets whatever can be met, so its absence is worth a word.
void admit_exact(suggestions& into, const advice& a, const input_report& input,
                 const advice_report& done) {
  if (std::ranges::any_of(a.candidates, &candidate::never_rounds)) return;
  const auto omitted = std::ranges::find_if(
      a.left_out, [](const omission& o) { return std::ranges::count(o.strategies, "exact") != 0; });
  choices simulated = done.chosen;
  simulated.where = backend::model;
  const plan exact = make_plan(strategy::parse("exact"), input.info.type, simulated);
  const bool has_code = done.wanted.where == target::cpu || write_snippet(exact, language::cuda);
  if (done.wanted.is_sharded() && !done.wanted.code_for(exact, done.wanted.languages().back())) {
    into.emplace_back(
        "Only exact has the same bits for any sharding, and its partial results can be merged only "
        "for one sum or mean, on a CPU. Otherwise gather the values on one rank, and drop ranks "
        "from " +
        option_text("same-across") + ".");
  } else if (omitted == a.left_out.end() && has_code) {
    into.emplace_back(
        "Leave out " + option_text("strategy") +
        ", which admits exact: it is correctly rounded, and nothing changes its bits.");
  } else if (omitted != a.left_out.end() &&
             omitted->reason.what == omission_reason::kind::backend) {
    into.push_back(fmt::format("Change {}, or simulate with {}: {}.", option_text("at"),
                               option_text("backend", "model"), omitted->reason.obstacle));
  } else {
    into.push_back(fmt::format(
        "{}{}: on a GPU, the library's exact gives only a sum, in {}.",
        input.op == ending::mean ? "Use " + option_text("op", "sum") + ", and divide afterwards"
        : done.chosen.round_to   ? "Leave out " + option_text("round-to")
                                 : "Leave out " + option_text("accumulate"),
        omitted == a.left_out.end() ? ", with no " + option_text("strategy") : "",
        name_of(default_accumulator(input.info.type))));
  }
}

}  // namespace

finding relaxations(const advice_report& done, const advice& failed) {
  const input_report& input = *done.input_of(failed);
  suggestions found;
  if (done.wanted.budget) relax_budget(found, failed, done);
  relax_sameness(found, failed, done);
  if (failed.candidates.empty() && input.named &&
      failed.left_out.front().reason.what == omission_reason::kind::no_kernel) {
    const bool is_model =
        strategy::parse(failed.left_out.front().strategies.front()).info().library != nullptr;
    found.push_back(
        is_model ? fmt::format("Change {}: a library's model is never recommended.",
                               option_text("strategy"))
                 : fmt::format("Change {}: for {}, {}.", option_text("target"),
                               join_words(failed.left_out.front().strategies, "and"),
                               reason_text(failed.left_out.front().reason, done.wanted.where)));
  }
  admit_exact(found, failed, input, done);
  return {"relax",
          found.size() > 1 ? "Nothing meets these demands. Relax one of them:"
                           : "Nothing meets these demands.",
          found};
}

}  // namespace sumscope::report
