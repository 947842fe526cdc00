// The advice in sentences.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "report/advise/parts.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

std::string budget_text(const error_budget& budget) {
  const std::string limit = shortest_text(budget.limit, dtype::f64);
  return budget.absolute ? limit : limit + (budget.limit == 1 ? " ulp" : " ulps");
}

// `is off by 4.6 ulps`, or `gives inf`.
std::string miss_text(const trial_error& e, bool absolute) {
  if (!e.error.absolute.finite) return "gives " + error_text(e, absolute);
  if (!absolute && !e.error.ulps && !e.error.absolute.is_zero()) {
    return fmt::format("misses a true result of 0 by {}", figure(e.error.rank.size));
  }
  return "is off by " + error_text(e, absolute);
}

class wording {
 public:
  wording(const advice_report& done, const advice& a)
      : a_(a), input_(done.input_of(a)), wanted_(done.wanted), best_(a.best()) {}

  std::vector<finding> write() {
    say("choice", fmt::format("Use {}.", candidate_text(*best_)));
    say("speed", speed_text());
    say("bits", bits_text());
    say("batch", batch_text());
    say("accuracy", accuracy_text());
    say("harder", harder_text());
    say("f64", doubles_text());
    say("code", code_text());
    if (input_ != nullptr && input_->has_remainders()) {
      say("input",
          "f64 cannot hold all of this data, and code for doubles would get it rounded: the errors "
          "here hold only if the numbers are added as they are stored, as sumscope sum does. " +
              option_text("convert", "f64") + " gives advice on the rounded values.");
    }
    return std::move(said_);
  }

 private:
  void say(const char* topic, std::string text) {
    if (!text.empty()) said_.push_back({topic, std::move(text)});
  }

  std::string times_text(const candidate& c) const {
    std::vector<std::string> parts;
    if (c.cpu) {
      parts.push_back(fmt::format("{} ns per value on {} of this CPU", figure(c.cpu->ns),
                                  counted(threads_of(c), "thread")));
    }
    if (c.gpu) {
      parts.push_back(fmt::format("{} ns per value on {} GPU", figure(c.gpu->ns),
                                  a_.borrowed ? "the recorded" : "this"));
    }
    return join_words(parts, "and");
  }

  static unsigned threads_of(const candidate& c) {
    return c.what().how.info().heeds(condition::threads) ? c.what().cpu_execution().threads : 1;
  }

  std::string gpu_source_text() const {
    if (wanted_.where == target::cpu) return "";
    if (a_.borrowed) {
      const results_file& file = *wanted_.timings;
      return fmt::format(
          " The GPU times are from {}: {}, on {} ({}{}).", file.label,
          file.gpu.empty() ? "a GPU that it does not name" : file.gpu,
          counted(a_.borrowed->count, fmt::format("{} value", name_of(best_->what().storage))),
          a_.borrowed->input,
          a_.borrowed->axis ? fmt::format(", along axis {}", *a_.borrowed->axis) : "");
    }
    if (best_->gpu) return "";
    if (wanted_.timings) {
      return fmt::format(" There is no GPU timing: {} has none for these strategies on {} data.",
                         wanted_.timings->label, name_of(best_->what().storage));
    }
    return " There is no GPU timing. " + option_text("timings", "FILE") +
           " reads one that sumscope doctor --gpu --json, sweep or sumscope-bench made on another "
           "machine.";
  }

  std::string speed_text() const {
    constexpr std::string_view rule =
        "the strongest guarantee decides: the fewest conditions that can change the bits, and then "
        "the best assurance of the error";
    if (a_.by_speed) {
      const bool tied = std::ranges::any_of(a_.candidates, [&](const candidate& c) {
        return c.qualifies && &c != best_ && c.is_timed() && !c.slowdown;
      });
      return fmt::format("{}: {}.{}",
                         tied ? "It ties for fastest within the noise of the timings, and a tie "
                                "goes to the stronger guarantee"
                              : "It is the fastest that meets the demands",
                         times_text(*best_), gpu_source_text());
    }
    const bool timed = best_->is_timed();
    std::string_view why = "With no times to compare";
    if (timed) {
      const bool no_finite_result = a_.non_finite && input_ != nullptr && !is_sliced(*input_);
      why = no_finite_result ? "Data that is not finite says nothing about rounding, so"
                             : "So few values say little about speed, so";
    }
    const std::string source = gpu_source_text();
    return fmt::format("{}{}{}{} {}.", source.empty() ? "" : source.substr(1),
                       source.empty() ? "" : " ", why, timed ? "" : ",", rule);
  }

  std::string bits_text() const {
    const plan& p = best_->what();
    condition_set depends = p.how.info().depends_on;
    const char* devices = wanted_.where == target::both ? "on every CPU and GPU" : "on any machine";
    if (wanted_.is_sharded()) {
      return fmt::format(
          "Its bits are the same {}, however the data is ordered and sharded, if the ranks merge "
          "their accumulators as the code does. Adding the shards' rounded results would lose "
          "that.",
          devices);
    }
    if (depends.empty()) {
      return fmt::format(
          "Its bits are the same {}{}.", devices,
          p.op.is_ordered() ? ", at any thread count" : ", in any order of the data");
    }
    depends.erase(condition::shuffle);
    // A race that the demands rule out cannot happen at the thread count that was fixed.
    if (wanted_.steady().contains(condition::run)) depends.erase(condition::run);
    std::string text =
        depends.empty()
            ? fmt::format("Its bits are the same {}, for data in the same order and not sharded.",
                          devices)
            : fmt::format("Its bits can change with {}, and with the order of the data.",
                          conditions_text(depends));
    if (wanted_.where == target::gpu && wanted_.same_across.contains(condition::threads) &&
        depends.contains(condition::block)) {
      text += " threads counts CPU threads: for a GPU's, ask for " +
              option_text("same-across", "grid,block") + ".";
    }
    return text;
  }

  std::string batch_text() const {
    if (!wanted_.same_in_any_batch) return "";
    return fmt::format(
        "A slice has the same bits alone and in any batch{}. For a total over several batches, ask "
        "for {}.",
        best_->never_rounds() || best_->what().how.info().installed == installed_sum::fused
            ? ""
            : ", if it is not padded to another length",
        option_text("same-across", "ranks"));
  }

  std::string accuracy_text() const {
    const trial_error& worst = best_->worst;
    const bool absolute = wanted_.absolute();
    const std::string error = error_text(worst, absolute);
    const std::string data =
        a_.non_finite ? "This data holds NaNs or infinities, which no strategy can mend. " : "";
    if (best_->never_rounds() && best_->basis != assurance::observed) {
      const std::string_view type = name_of(best_->what().types.round_to);
      if (best_->basis == assurance::guaranteed) {
        return data + (wanted_.budget ? "The budget is guaranteed for any data whose result is in "
                                        "range, since that is correctly rounded."
                                      : "Its result is correctly rounded, for any data.");
      }
      return fmt::format(
          "{}The budget is proved for this data, where the error is {}. On other data, rounding to "
          "{} may alone exceed it, but no strategy would do better.",
          data, error, type);
    }
    const std::string seen =
        fmt::format("{} in {}", worst.error.absolute.is_zero() ? "no error" : "at worst " + error,
                    worst.trials == 1 ? "its one trial" : counted(worst.trials, "trial"));
    if (!wanted_.budget) {
      return fmt::format("{}No budget was set, so {}. It had {}.", data,
                         best_->what().op.is_ordered() ? "it only had to keep half of its bits"
                                                       : "accuracy did not count",
                         seen);
    }
    if (best_->basis == assurance::proved) {
      return fmt::format("{}The budget is proved for this data, by its rigorous bound. It had {}.",
                         data, seen);
    }
    return fmt::format("{}The budget is only observed, not proved: it had {}.", data, seen);
  }

  std::string harder_text() const {
    if (best_->never_rounds()) return "";
    const auto survives = [](const candidate& c) {
      return c.qualifies && std::ranges::all_of(c.harder, &trial_error::holds);
    };
    std::string text;
    const auto failed = std::ranges::find(best_->harder, false, &trial_error::holds);
    if (failed != best_->harder.end()) {
      text = fmt::format("{}: on {} data of {} it {}. ",
                         wanted_.budget ? "The budget holds only for this data" : "Beware",
                         a_.harder[failed - best_->harder.begin()].name, harder_size_text(a_),
                         miss_text(*failed, wanted_.absolute()));
      const auto sturdy = std::ranges::find_if(a_.candidates, survives);
      if (sturdy != a_.candidates.end() && !sturdy->never_rounds()) {
        text += fmt::format("{} passed every harder input, but with no guarantee. ",
                            candidate_text(*sturdy));
      }
    } else if (!wanted_.budget && best_->what().op.per_slice()) {
      return "";
    } else if (!wanted_.budget) {
      text = best_->what().op.is_ordered() ? "Beware: each error stays in all later outputs. " : "";
    } else {
      text = best_->harder.empty() ? "The budget may hold only for this data. "
                                   : "It also held on harder inputs, but that is no guarantee. ";
    }
    const auto safe = std::ranges::find_if(
        a_.candidates, [](const candidate& c) { return c.qualifies && c.never_rounds(); });
    if (safe == a_.candidates.end()) {
      return text + "Only exact is correctly rounded on any data, and it was left out.";
    }
    const std::string times = a_.by_speed ? times_text(*safe) : "";
    return text + fmt::format("The fastest that {} is {}{}.",
                              safe->basis == assurance::guaranteed
                                  ? "holds regardless"
                                  : "is correctly rounded regardless",
                              safe->what().how.text(), times.empty() ? "" : ", at " + times);
  }

  std::string doubles_text() const {
    if (!a_.doubles || a_.doubles->distinct_cancelling < 2) return "";
    const auto [counts, here, cancelling] = *a_.doubles;
    if (here > 1) {
      return fmt::format(
          "An f64 accumulator is no cure for changing bits: on 1 to {} threads, one gave {} "
          "different results even for this data.",
          counts, here);
    }
    return fmt::format(
        "An f64 accumulator looks reproducible and is not: on 1 to {} threads, one gave the same "
        "result for this data, but {} different ones for cancelling data.",
        counts, cancelling);
  }

  std::string code_text() const {
    std::string text;
    if (input_ != nullptr && input_->op.has_keys()) {
      if (input_->axis.value_or(0) != 0)
        text = fmt::format("The code below takes axis {} first. ", *input_->axis);
    } else if (input_ != nullptr && input_->axis && input_->info.shape.size() > 1) {
      text = a_.code.back().written_in == language::python && !wanted_.is_sharded()
                 ? fmt::format("Call the code below with axis={}. ", *input_->axis)
                 : fmt::format("Call the code below on each slice along axis {}. ", *input_->axis);
      const strategy_info& info = best_->what().how.info();
      if (a_.code.back().written_in == language::cuda && info.installed != installed_sum::none) {
        const slices cut = slices_of({nullptr, input_->info.type, input_->info.count}, *input_);
        text += fmt::format("sumscope::gpu::{}_{}_sums takes all the slices at once. ", info.name,
                            cut.inner == 1   ? "row"
                            : cut.outer == 1 ? "column"
                                             : "axis");
      }
    }
    if (wanted_.where == target::gpu && a_.code.back().written_in != language::cuda)
      text += fmt::format("The {} below runs on the CPU. ", title_of(a_.code.back().written_in));
    if (a_.by_speed && !best_->calls_library) {
      text += fmt::format(
          "The time is that of sumscope's own kernel. The {} below has its bits, "
          "but may not have its speed. ",
          title_of(a_.code.front().written_in));
    }
    return text.substr(0, text.size() - 1);
  }

  const advice& a_;
  const input_report* input_;
  const demands& wanted_;
  const candidate* best_;
  std::vector<finding> said_;
};

}  // namespace

std::string demands_text(const demands& wanted) {
  constexpr const char* places[] = {"on a CPU", "on a GPU", "on a CPU and a GPU alike"};
  std::string text;
  if (wanted.same_in_any_batch) text += "the same bits in any batch; ";
  if (!wanted.same_across.empty()) {
    text += fmt::format("the same bits across {}; ", conditions_text(wanted.same_across));
  }
  if (wanted.budget) text += fmt::format("an error of at most {}; ", budget_text(*wanted.budget));
  return text + places[static_cast<int>(wanted.where)];
}

std::vector<finding> advice_findings(const advice_report& done, const advice& a) {
  if (a.best() != nullptr) return wording(done, a).write();
  if (done.input_of(a) != nullptr) return {relaxations(done, a)};
  return {{"relax", "No one strategy meets the demands on all of them."}};
}

}  // namespace sumscope::report
