#include "study/analyze.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "model/bounds.hpp"
#include "strategy/library.hpp"
#include "strategy/output_orders.hpp"
#include "strategy/product_job.hpp"
#include "study/analyze/diagnose.hpp"
#include "study/axis.hpp"
#include "study/effort.hpp"
#include "study/integer_sums.hpp"
#include "study/operand_reader.hpp"
#include "study/outputs/locate.hpp"
#include "study/tested_array.hpp"

namespace sumscope::study {
namespace {

// Multiple-precision arithmetic costs microseconds for each slice, however short.
constexpr std::uint64_t max_slices_for_an_oracle = 50'000;

class analysis {
 public:
  analysis(const question& asked, const io::request* wanted, progress& monitor)
      : asked_(asked), monitor_(monitor), operands_(asked, wanted, monitor) {}

  /// Null for an array that lacks the axis.
  const input_report* add(io::array data, depth how_deep) {
    std::optional<input_report> input = start_report(data.info, asked_);
    if (!input) {
      lacking_axis_.push_back(data.info);
      return nullptr;
    }
    const std::string name = printable(data.info.name);
    monitor_.report(name, 0);
    operands ready = operands_.prepare(std::move(data), *input);
    std::vector<suspect_code> suspects;
    if (!ready.product) suspects = find_suspect_codes(ready.x);
    tested_array tested(std::move(ready), asked_.chosen.op, asked_.chosen.at[condition::offset]);

    const kept_magnitudes for_all_bounds(tested.data().all);
    std::vector<plan> plans = plans_for(tested.data(), how_deep);
    for (plan& p : plans) p = formed(std::move(p), input->info);
    for (const plan& p : plans) {
      monitor_.report(
          fmt::format("{}: {}", name, p.how.text()),
          static_cast<double>(input->results.size()) / static_cast<double>(plans.size()));
      input->results.push_back(how_deep == depth::full ? tested.measure(p) : tested.evaluate(p));
      if (gives_integers(p, input->info, asked_.chosen)) tested.give_in_full(input->results.back());
      done_.note_doubt(input->results.back().what, tested.data().length);
    }
    const result* worst = input->worst();
    if (worst != nullptr) {
      input->worst_slice = worst->worst->slice;
      input->truth = worst->worst->truth;
    }
    if (worst != nullptr && how_deep == depth::full) {
      for (const result& r : input->results) input->compared.push_back(tested.compare(r, *input));
      if (!input->op.per_slice()) input->located = locate_errors(*input, tested, monitor_);
    }
    if (worst != nullptr && input->op.per_slice()) {
      input->diagnosed =
          input->op.is_statistic()
              ? diagnose_statistic(*input, tested.data(), tested.with(), asked_, how_deep, monitor_)
              : diagnose(*input, tested.data(), asked_, how_deep, monitor_);
      input->diagnosed->suspects = std::move(suspects);
      if (how_deep == depth::full) {
        input->diagnosed->full = true;
        input->diagnosed->recommended = recommend(*input);
        if (is_abridged(asked_, tested.data().length)) {
          done_.note(abridged_note(input->op.is_statistic()
                                       ? "the trials of other conditions"
                                       : "the trials of other conditions, and the search "
                                         "for stalls in all but the worst kernel"));
        }
      }
    }
    return &done_.inputs.emplace_back(std::move(*input));
  }

  data_report finish(const std::vector<std::string>& reading_notes) {
    note_missing_axis(done_, lacking_axis_, asked_);
    done_.notes.insert(done_.notes.begin(), reading_notes.begin(), reading_notes.end());
    operands_.add_notes(done_);
    return std::move(done_);
  }

 private:
  std::vector<plan> plans_for(const slices& x, depth how_deep) {
    std::vector<plan> plans;
    plans.reserve(asked_.strategies.size());
    for (const strategy& how : asked_.strategies) {
      plans.push_back(make_plan(how, x.all.type, asked_.chosen));
    }
    if (!plans.empty()) return plans;

    choices simulated = asked_.chosen;
    simulated.where = backend::model;
    std::vector<std::string> unable;
    std::vector<std::string> too_slow;
    std::string first_reason;
    for (const strategy& how : strategies_for(asked_.chosen.op, x.all.type)) {
      if (!shown_by_default(how, asked_.chosen)) continue;
      // Summing each key as an array of its own is what nobody's code does.
      if (!asked_.chosen.op.per_slice() && how.info().outputs == &each_key_outputs) continue;
      const std::optional<std::string> reason = obstacle(
          make_plan(how, x.all.type, simulated), asked_.chosen.where.value_or(backend::model));
      if (reason) {
        if (unable.empty()) first_reason = *reason;
        unable.push_back(how.text());
        continue;
      }
      const plan p = make_plan(how, x.all.type, asked_.chosen);
      const bool slow = how.info().slow;
      const bool only_simulated = !has_cpu_kernel(how, p.op) && p.where == backend::model;
      if (how_deep == depth::summary && (slow || only_simulated)) continue;
      if (slow && is_abridged(asked_, x.all.count)) {
        too_slow.push_back(how.text());
        continue;
      }
      if (slow && how.info().never_rounds() && !asked_.thorough &&
          (p.op.per_slice() ? x.count() : x.all.count) > max_slices_for_an_oracle) {
        done_.note(fmt::format("left out {}, which is slow on so many {}; {} runs it", how.text(),
                               p.op.per_slice() ? "slices" : "values",
                               option_text("strategy", how.text())));
        continue;
      }
      plans.push_back(p);
    }
    if (!too_slow.empty()) done_.note(abridged_note(join_words(too_slow, "and")));
    if (unable.empty()) return plans;
    const std::string_view where = name_of(*asked_.chosen.where);
    if (plans.empty()) {
      throw error(fmt::format("{}: {}; {} simulates it", option_text("backend", where),
                              first_reason, option_text("backend", "model")));
    }
    done_.note(fmt::format("left out {}, which {} cannot run here", join_words(unable, "and"),
                           option_text("backend", where)));
    return plans;
  }

  const question& asked_;
  progress& monitor_;
  operand_reader operands_;
  data_report done_;
  std::vector<io::description> lacking_axis_;
};

}  // namespace

void load_to_depth(io::input& source, depth several,
                   const std::function<void(io::array, depth)>& use) {
  // The first array waits until it is known whether it is the only one.
  std::optional<io::array> first;
  bool any = false;
  load_each(source, [&](io::array data) {
    if (!std::exchange(any, true)) {
      first = std::move(data);
      return;
    }
    if (first) use(*std::exchange(first, std::nullopt), several);
    use(std::move(data), several);
  });
  if (first) use(std::move(*first), depth::full);
}

data_report analyze(io::request wanted, const question& asked, depth several, progress& monitor) {
  wanted.sum_as_typed = true;
  analysis work(asked, &wanted, monitor);
  const std::unique_ptr<io::input> source = io::open(request_for(wanted, asked), monitor);
  load_to_depth(*source, several,
                [&](io::array data, depth how_deep) { work.add(std::move(data), how_deep); });
  return work.finish(source->notes());
}

std::vector<std::string> summarize_each(io::input& source, const io::request& wanted,
                                        const question& asked,
                                        const std::function<void(const input_report&)>& use,
                                        progress& monitor) {
  analysis work(asked, &wanted, monitor);
  load_each(source, [&](io::array data) {
    if (const input_report* input = work.add(std::move(data), depth::summary)) use(*input);
  });
  return work.finish(source.notes()).notes;
}

data_report analyze(io::array data, const question& asked, progress& monitor) {
  analysis work(asked, nullptr, monitor);
  work.add(std::move(data), depth::full);
  return work.finish({});
}

}  // namespace sumscope::study
