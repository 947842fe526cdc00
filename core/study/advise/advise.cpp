#include "study/advise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "model/bounds.hpp"
#include "study/advise/steps.hpp"
#include "study/axis.hpp"
#include "study/effort.hpp"
#include "study/operand_reader.hpp"
#include "study/timing.hpp"

namespace sumscope::study {
namespace {

demands checked(demands wanted, const question& asked) {
  if (!wanted.same_across.empty()) wanted.same_across.insert(condition::run);
  if (wanted.budget && (wanted.budget->limit < 0 || !std::isfinite(wanted.budget->limit))) {
    throw error("an error budget must be a finite number, and not negative");
  }
  const operation& op = asked.chosen.op;
  if (!op.per_slice() && (wanted.where != target::cpu || wanted.code == language::cuda)) {
    throw error(fmt::format(
        "advice on {} is for {}, in C++ or Python; analyze and sweep simulate the GPU orders{}",
        title_of(op.scope()), option_text("target", "cpu"),
        op.has_keys() ? ", and <sumscope/gpu_segments.hpp> has exact sums by index for a GPU"
                      : ""));
  }
  if (op.is_ordered() && wanted.same_across.contains(condition::shuffle)) {
    throw error(fmt::format("shuffle is not for {}: other terms would then go into each output",
                            title_of(op.scope())));
  }
  if (asked.chosen.op.is_statistic() &&
      (wanted.where != target::cpu || wanted.code == language::cuda)) {
    throw error(
        fmt::format("there is no CUDA code for {}, so advice on it is for {}, in C++ or Python; "
                    "analyze and sweep simulate the GPU orders",
                    option_text("op", asked.chosen.op.name()), option_text("target", "cpu")));
  }
  if (asked.chosen.where == backend::cuda && wanted.where == target::cpu) {
    throw error(fmt::format("{} needs {} or {}", option_text("backend", "cuda"),
                            option_text("target", "gpu"), option_text("target", "both")));
  }
  if (asked.chosen.where == backend::cpu && wanted.where == target::gpu) {
    throw error(fmt::format("{} needs {} or {}", option_text("backend", "cpu"),
                            option_text("target", "cpu"), option_text("target", "both")));
  }
  if (!wanted.timings) return wanted;
  if (wanted.where == target::cpu) {
    throw error(fmt::format("{} gives GPU times, so it needs {} or {}", option_text("timings"),
                            option_text("target", "gpu"), option_text("target", "both")));
  }
  if (std::ranges::none_of(wanted.timings->rows, [](const recorded_row& row) {
        return row.where == backend::cuda && row.time;
      })) {
    throw error(
        wanted.timings->label +
        " has no GPU times: make it on a machine with a GPU, by sumscope doctor --gpu --json");
  }
  return wanted;
}

bool has_non_finite(values x) { return !true_result(x).finite; }

void add_code(advice& into, const plan& p, const inquiry& q) {
  for (const language written_in : q.wanted.languages()) {
    snippet made = q.wanted.code_for(p, written_in).value();
    if (std::ranges::count(into.code, made.code, &snippet::code) == 0) {
      into.code.push_back(std::move(made));
    }
  }
}

void judge(advice& a, tested_array& tested, const inquiry& q) {
  std::vector<candidate*> steady;
  std::vector<candidate*> moving;
  for (candidate& c : a.candidates) (c.moves_with.empty() ? steady : moving).push_back(&c);
  try_conditions(steady, tested, q);
  for (candidate* c : steady) {
    c->qualifies = c->worst.holds;
    if (c->qualifies) prove_budget(*c, tested, q);
  }
  // Their errors matter only to say what relaxing --same-across would admit.
  if (std::ranges::none_of(a.candidates, &candidate::qualifies)) try_conditions(moving, tested, q);
}

// That of the best candidate or, where none qualifies, of the one that came nearest.
std::uint64_t worst_slice_of(const advice& a, const tested_array& tested, const demands& wanted) {
  const candidate* shown = a.best();
  for (const candidate& c : a.candidates) {
    if (a.best() == nullptr && c.measured.worst &&
        (shown == nullptr || c.worst.size < shown->worst.size))
      shown = &c;
  }
  if (shown == nullptr || !shown->measured.worst) return 0;
  return wanted.absolute() ? tested.furthest(shown->measured).slice : shown->measured.worst->slice;
}

// The candidate of one input that stands for `how`, with or without the wider accumulator.
const candidate* counterpart(const advice& a, const input_report& input, const strategy& how,
                             bool widened) {
  for (const candidate& c : a.candidates) {
    if (c.qualifies && c.what().how == how &&
        c.what().types.accumulate == (widened ? dtype::f64 : input.accumulator)) {
      return &c;
    }
  }
  return nullptr;
}

void add_share(std::optional<speed>& total, const std::optional<speed>& part, double share) {
  if (share == 0) return;
  if (!total || !part) return total.reset();
  total = {total->ns + part->ns * share, total->noise + part->noise * share};
}

class adviser {
 public:
  adviser(const question& asked, const io::request* input, demands wanted, progress& monitor)
      : done_{{}, asked.chosen, checked(std::move(wanted), asked), {}, {}},
        q_{asked, done_.wanted, monitor},
        operands_(asked, input, monitor) {}

  void add(io::array data, depth how_deep) {
    std::optional<input_report> input = start_report(data.info, q_.asked);
    if (!input) {
      lacking_axis_.push_back(data.info);
      return;
    }
    q_.monitor.report(printable(data.info.name), 0);
    tested_array tested(operands_.prepare(std::move(data), *input), q_.asked.chosen.op,
                        q_.asked.chosen.at[condition::offset]);
    const slices& x = tested.data();
    const kept_magnitudes for_all_bounds(x.all);
    const bool abridged = is_abridged(q_.asked, x.all.count);
    if (abridged && !input->op.is_ordered()) {
      done_.data.note(abridged_note(how_deep == depth::full && input->op.per_slice()
                                        ? "the trials of shuffles and of an f64 accumulator on "
                                          "threads, and the test tolerance"
                                        : "the trials of shuffles"));
    }

    advice a;
    a.non_finite = has_non_finite(x.all) || has_non_finite(tested.with());
    gather_candidates(a, x, how_deep, q_, enrolled_);
    borrow_times(a, x, q_);
    judge(a, tested, q_);
    time_candidates(a, tested, how_deep, q_);
    rank_candidates(a, x.all.count >= min_count_to_compare && (!a.non_finite || tested.count() > 1),
                    q_.wanted.where);
    input->worst_slice = worst_slice_of(a, tested, q_.wanted);
    for (candidate& c : a.candidates) {
      if (c.qualifies) input->results.push_back(c.measured);
      c.measured.values = std::vector<double>();
    }
    if (tested.count() != 0) input->truth = tested.truth(input->worst_slice);

    const bool in_full = how_deep == depth::full && input->op.per_slice();
    if (in_full && a.best() != nullptr) try_harder_inputs(a, tested, q_);
    if (in_full && !abridged) {
      const dtype result = q_.asked.chosen.round_to.value_or(input->accumulator);
      a.tolerance =
          input->op.is_statistic()
              ? tolerances{.accumulator = input->accumulator, .missing = no_tolerance::statistic}
              : find_tolerances(x, {input->accumulator, result, input->op.end()}, q_.monitor);
    }
    if (a.best() != nullptr) add_code(a, a.best()->what(), q_);
    done_.inputs.push_back(std::move(a));
    done_.data.inputs.push_back(std::move(*input));
  }

  advice_report finish(const std::vector<std::string>& reading_notes) {
    note_missing_axis(done_.data, lacking_axis_, q_.asked);
    done_.data.notes.insert(done_.data.notes.begin(), reading_notes.begin(), reading_notes.end());
    operands_.add_notes(done_.data);
    if (done_.inputs.size() > 1) done_.overall = for_all_inputs();
    return std::move(done_);
  }

 private:
  // One candidate that sums up how a strategy did on every input, if it qualified on each.
  std::optional<candidate> merged(const strategy& how, bool widened, std::uint64_t count) const {
    std::optional<candidate> all;
    std::uint64_t trials = 0;
    for (std::size_t i = 0; i < done_.inputs.size(); ++i) {
      const input_report& input = done_.data.inputs[i];
      const candidate* c = counterpart(done_.inputs[i], input, how, widened);
      if (c == nullptr) return std::nullopt;
      if (!all) {
        all = *c;
        all->harder.clear();
        all->cpu = all->gpu = count != 0 ? std::optional(speed{}) : std::nullopt;
      }
      const double share =
          static_cast<double>(input.info.count) / std::max(1.0, static_cast<double>(count));
      add_share(all->cpu, c->cpu, share);
      add_share(all->gpu, c->gpu, share);
      if (c->worst.size > all->worst.size) all->worst = c->worst;
      all->worst.trials = trials += c->worst.trials;
      if (c->what().types.accumulate != input.accumulator) all->measured.what = c->what();
      all->basis = std::min(all->basis, c->basis);
      all->calls_library = all->calls_library && c->calls_library;
    }
    return all;
  }

  advice for_all_inputs() const {
    const std::vector<input_report>& inputs = done_.data.inputs;
    std::uint64_t count = 0;
    for (const input_report& input : inputs) count += input.info.count;
    advice a;
    a.non_finite = std::ranges::any_of(done_.inputs, &advice::non_finite);
    std::vector<strategy> seen;
    for (const candidate& first : done_.inputs[0].candidates) {
      const strategy& how = first.what().how;
      if (std::ranges::count(seen, how) != 0) continue;
      seen.push_back(how);
      for (const bool widened : {false, true}) {
        std::optional<candidate> all = merged(how, widened, count);
        if (all && is_widened(*all) == widened) a.candidates.push_back(std::move(*all));
      }
    }
    a.borrowed = std::ranges::max_element(done_.inputs, {}, [](const advice& each) {
                   return each.borrowed ? each.borrowed->count : 0;
                 })->borrowed;
    rank_candidates(a, count >= min_count_to_compare, q_.wanted.where);
    for (std::size_t i = 0; a.best() != nullptr && i < inputs.size(); ++i) {
      // One function for each type of data.
      const auto same_type = [&](const input_report& other) {
        return other.info.type == inputs[i].info.type;
      };
      if (std::ranges::any_of(std::span(inputs).first(i), same_type)) continue;
      const plan& chosen = a.best()->what();
      plan p = counterpart(done_.inputs[i], inputs[i], chosen.how, is_widened(*a.best()))->what();
      p.at = chosen.at;
      add_code(a, p, q_);
    }
    return a;
  }

  bool is_widened(const candidate& c) const {
    const plan& p = c.what();
    return p.types.accumulate !=
           q_.asked.chosen.accumulate.value_or(default_accumulator(p.storage));
  }

  advice_report done_;
  inquiry q_;
  operand_reader operands_;
  enrolments enrolled_;
  std::vector<io::description> lacking_axis_;
};

}  // namespace

std::string_view name_of(target where) {
  constexpr std::string_view names[] = {"cpu", "gpu", "both"};
  return names[static_cast<int>(where)];
}

std::string_view name_of(assurance basis) {
  constexpr std::string_view names[] = {"observed", "proved", "guaranteed"};
  return names[static_cast<int>(basis)];
}

std::vector<language> demands::languages() const {
  if (code) return {*code};
  if (where == target::both) return {language::cpp, language::cuda};
  return {where == target::cpu ? language::cpp : language::cuda};
}

condition_set demands::steady() const {
  condition_set all = same_across;
  if (same_in_any_batch) {
    for (const condition c : moved_by_batch.members()) all.insert(c);
  }
  if (!all.empty()) all.insert(condition::run);
  return all;
}

bool advice_report::met() const {
  if (overall) return overall->best() != nullptr;
  return std::ranges::all_of(inputs, [](const advice& a) { return a.best() != nullptr; });
}

advice_report advise(const io::request& input, const question& asked, demands wanted, depth several,
                     progress& monitor) {
  adviser work(asked, &input, std::move(wanted), monitor);
  const std::unique_ptr<io::input> source = io::open(request_for(input, asked), monitor);
  load_to_depth(*source, several,
                [&](io::array data, depth how_deep) { work.add(std::move(data), how_deep); });
  return work.finish(source->notes());
}

advice_report advise(io::array data, const question& asked, demands wanted, progress& monitor,
                     depth how_deep) {
  adviser work(asked, nullptr, std::move(wanted), monitor);
  work.add(std::move(data), how_deep);
  return work.finish({});
}

}  // namespace sumscope::study
