// What a drift study did and found, in sentences.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "report/drift/drift.hpp"

namespace sumscope::report {

using namespace drift;

namespace {

// Far above what rounding leaves in f32 weights over a whole training, unless something amplifies
// it.
constexpr double amplified = 1e-4;

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::vector<condition> changed_conditions(const drift_report& done) {
  std::vector<condition> found;
  for (const condition_info& c : all_conditions()) {
    if (done.plans[0].at[c.id] != done.plans[1].at[c.id] ||
        done.plans[0].at.has(c.id) != done.plans[1].at.has(c.id)) {
      found.push_back(c.id);
    }
  }
  return found;
}

std::string names_text(const std::vector<condition>& list) {
  std::vector<std::string> names;
  names.reserve(list.size());
  for (const condition c : list) names.emplace_back(name_of(c));
  return join_words(names, "and");
}

// Those of the changed conditions that can change the strategy's bits.
std::vector<condition> causes(const drift_report& done) {
  std::vector<condition> found = changed_conditions(done);
  std::erase_if(found, [&](condition c) {
    return !done.plans[0].depends_on().contains(c) && !done.plans[1].depends_on().contains(c);
  });
  return found;
}

bool blew_up(const drift_report& done, std::size_t run) {
  return !std::ranges::all_of(done.weights[run], [](float w) { return std::isfinite(w); });
}

std::string why_identical(const drift_report& done) {
  const plan& p = done.plans[0];
  const std::vector<condition> changed = changed_conditions(done);
  const std::string name = p.how.text();
  if (!causes(done).empty()) {
    const bool races = p.races();
    return fmt::format("That is no guarantee: the bits of {} can change with {}.{}", name,
                       names_text(causes(done)),
                       races && p.at.has(condition::block)
                           ? " A race needs a sum that spans three blocks or more, and these sums "
                             "are short: try a smaller block."
                           : " These sums may be too short to show it.");
  }
  condition_set depends = p.how.info().depends_on;
  depends.erase(condition::shuffle);
  std::string text = changed.empty() ? ""
                                     : fmt::format("The change of {} cannot move the bits of {}. ",
                                                   names_text(changed), name);
  if (!depends.empty()) {
    return text + fmt::format("Its bits can change with {}: try {}.", names_text(depends.members()),
                              option_text("against"));
  }
  return text + fmt::format("With {}, this training gives the same weights on any machine.", name);
}

void tell_parting(const drift_report& done, std::vector<finding>& said) {
  const drift_step& start = done.steps[*done.first_differing_step - 1];
  const drift_step& end = done.steps.back();
  const std::vector<condition> changed = causes(done);
  said.push_back(
      {"verdict",
       fmt::format(
           "The two runs part at step {}, in {} of the {} weights, at a relative distance of "
           "{}. They have the same seed and data, and differ only in {}.",
           start.step, start.differing, done.weight_count, figure(start.distance),
           changed.empty() || changed == std::vector{condition::run}
               ? "the order in which a race's additions arrive"
               : "the order of additions, through " + names_text(changed))});
  if (std::isfinite(end.distance)) {
    std::string text =
        fmt::format("After {} the distance is {}", counted(end.step, "step"), figure(end.distance));
    if (end.distance < amplified) {
      text +=
          ", which is still small: this training amplified it little. More steps or a higher "
          "learning rate may.";
    } else if (start.distance > 0 && end.distance > 10 * start.distance) {
      const auto grown = std::ranges::find_if(
          done.steps, [](const drift_step& s) { return s.distance >= amplified; });
      text += fmt::format(", {} times what it was. It passed {} at step {}.",
                          figure(end.distance / start.distance), figure(amplified), grown->step);
    } else {
      text += '.';
    }
    said.push_back({"growth", text});
  }
  if (const std::optional<std::uint64_t> shown = done.first_differing_printed_loss) {
    const drift_step& at = done.steps[*shown - 1];
    said.push_back(
        {"loss",
         fmt::format("A loss printed to four decimals first differs at step {}: {} and {}.{}",
                     *shown, printed_loss(at.loss[0]), printed_loss(at.loss[1]),
                     *shown > start.step ? fmt::format(" It hid the difference for {}.",
                                                       counted(*shown - start.step, "step"))
                                         : "")});
  } else {
    said.push_back({"loss", "A loss printed to four decimals never shows the difference."});
  }
}

}  // namespace

std::vector<std::string> drift_setup(const drift_report& done) {
  const drift_question& asked = done.asked;
  const auto run_text = [&](std::string_view title, const plan& p) {
    const std::string at = p.at.text();
    return fmt::format(
        "{}: {}{}{}, seed {}{}", title, p.how.text(),
        p.types.accumulate == dtype::f32 ? "" : fmt::format(" in {}", name_of(p.types.accumulate)),
        at.empty() ? "" : " at " + at, asked.seed,
        p.where == backend::model  ? " (simulated)"
        : p.where == backend::cuda ? " (on the GPU)"
                                   : "");
  };
  return {
      fmt::format("data: {}, {}x{} pixels, {} to train on and {} held out", done.data_name,
                  done.image_rows, done.image_columns, done.training_count, done.held_out_count),
      fmt::format("network: {}-{}-{} in f32, {} of {}, learning rate {}",
                  done.image_rows * done.image_columns, asked.hidden, done.classes,
                  counted(asked.steps, "step"), counted(asked.batch, "image"), asked.learning_rate),
      run_text("first run", done.plans[0]), run_text("second run", done.plans[1]),
      fmt::format("reseeded run: as the first, with seed {}", asked.seed + 1)};
}

std::vector<finding> drift_findings(const drift_report& done) {
  std::vector<finding> said;
  const drift_step& end = done.steps.back();
  if (done.first_differing_step) {
    tell_parting(done, said);
  } else {
    said.push_back(
        {"verdict", fmt::format("The two runs have identical weights, bit for bit, after "
                                "every step. {}",
                                why_identical(done))});
  }
  if (blew_up(done, drift_run::first) || blew_up(done, drift_run::second) ||
      blew_up(done, drift_run::reseeded)) {
    said.push_back({"learning",
                    "The training blew up: some weights are not finite, so distances and "
                    "predictions mean nothing. Lower the learning rate."});
    return said;
  }
  said.push_back(
      {"predictions",
       done.changed.empty()
           ? fmt::format("Both models give the same answer for all {} held-out images, and {} are "
                         "right.",
                         done.held_out_count, percent(done.accuracy[0]))
           : fmt::format(
                 "The models disagree on {} of the {} held-out images. Their accuracies are "
                 "{} and {}.",
                 done.changed.size(), done.held_out_count, percent(done.accuracy[0]),
                 percent(done.accuracy[1]))});
  said.push_back(
      {"seed",
       fmt::format("For scale, another seed is at a distance of {} after the first "
                   "step and {} at the end. It changes {}, and its accuracy is {}.",
                   figure(done.steps.front().reseeded_distance), figure(end.reseeded_distance),
                   counted(done.changed_by_reseeding, "prediction"),
                   percent(done.accuracy[drift_run::reseeded]))});
  if (done.accuracy[0] < 0.8 * (1 - 1 / static_cast<double>(done.classes))) {
    said.push_back({"learning",
                    "This network has learned the data poorly: try more steps, a lower learning "
                    "rate or more hidden units."});
  }
  if (done.first_differing_step && done.plans[0].how.info().installed != installed_sum::fixed) {
    said.push_back(
        {"cure", done.plans[0].at[condition::shuffle] != done.plans[1].at[condition::shuffle]
                     ? "With exact, the two runs stay identical, in any order of the terms."
                     : "With fixed or exact, the two runs stay identical."});
  }
  return said;
}

}  // namespace sumscope::report
