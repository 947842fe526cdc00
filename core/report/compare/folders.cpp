#include <fmt/format.h>

#include <algorithm>

#include "base/exact_number.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "report/compare/parts.hpp"

namespace sumscope::report {
namespace {

std::string ignore_a_file() {
  return "Leave out a file that does not matter with " + option_text("ignore") + ".";
}

void tell_steps(std::vector<std::string>& evidence, const diff_report& done) {
  const std::size_t checkpoints = done.because->folders->checkpoints;
  const std::vector<step_diff>& steps = done.steps;
  if (steps.size() <= 1) return;
  if (!done.first_step) {
    if (!done.tensors.empty()) evidence[0] = "In the last, " + evidence[0];
    evidence.insert(evidence.begin(), fmt::format("All {} pairs are identical.", steps.size()));
    return;
  }
  const step_diff& first = steps[*done.first_step];
  if (*done.first_step >= checkpoints) {
    const bool agree =
        std::ranges::all_of(std::span(steps).first(checkpoints),
                            [](const step_diff& s) { return s.judged == verdict::identical; });
    evidence.insert(evidence.begin(),
                    fmt::format("{}What follows is about {}.",
                                agree && checkpoints != 0 ? "The checkpoints are identical. " : "",
                                quote(first.a)));
    return;
  }
  evidence.insert(
      evidence.begin(),
      *done.first_step == 0
          ? fmt::format("The runs already differ at the first pair, {}.", quote(first.a))
          : fmt::format("The runs agree up to {} and first differ at {}.",
                        quote(steps[*done.first_step - 1].a), quote(first.a)));
  const step_diff& last = steps[checkpoints - 1];
  if (&last != &first && first.apart.relative > 0 && last.apart.relative) {
    evidence.push_back(
        fmt::format("Over all tensors, the distance goes from {} there to {} at {}. Only the "
                    "first is judged, since a gap grows whatever began it.",
                    figure(*first.apart.relative), figure(*last.apart.relative), quote(last.a)));
  }
}

void tell_unpaired(verdict_words& words, const diff_report& done) {
  const auto renamed =
      std::ranges::find_if(done.steps, [](const step_diff& s) { return s.a != s.b; });
  if (renamed != done.steps.end()) {
    words.evidence.push_back(fmt::format("Names differ: {} was compared with {}.",
                                         quote(renamed->a), quote(renamed->b)));
  }
  for (const auto* alone : {&done.steps_only_in_a, &done.steps_only_in_b}) {
    if (alone->empty()) continue;
    words.evidence.push_back(
        fmt::format("Only the {} folder has {}{}.",
                    alone == &done.steps_only_in_a ? "first" : "second", quote(alone->front()),
                    alone->size() == 1 ? "" : fmt::format(" and {} more", alone->size() - 1)));
    if (done.first_step) continue;
    words.headline = done.steps.empty()
                         ? "No step is in both folders, so nothing was compared."
                         : "The files that both have are identical, but one folder has others too.";
    words.try_next = {"Check that both runs finished, and that they save at the same steps.",
                      ignore_a_file()};
  }
}

void tell_other_files(verdict_words& words, const diff_report& done) {
  const folder_grounds& found = *done.because->folders;
  if (found.same_files != 0) {
    words.evidence.push_back(fmt::format("{} {} the same.", counted(found.same_files, "other file"),
                                         found.same_files == 1 ? "is" : "are"));
  }
  if (!found.changed_files.empty()) {
    words.evidence.push_back(
        fmt::format("Other files that differ: {}.", some_of(found.changed_files)));
    if (!found.weights_part) words.try_next.emplace_back(ignore_a_file());
  }
  const std::string logs = some_of(found.changed_logs);
  if (done.judged == verdict::identical) {
    std::vector<std::string> set_aside = found.set_aside;
    if (!logs.empty()) set_aside.push_back(fmt::format("logs that differ ({})", logs));
    std::ranges::sort(set_aside);
    words.headline = headline_of_identical(set_aside);
  } else if (!logs.empty()) {
    words.evidence.push_back(fmt::format("Logs that differ were set aside: {}.", logs));
  }
}

}  // namespace

void tell_folders(verdict_words& words, const diff_report& done) {
  tell_steps(words.evidence, done);
  tell_unpaired(words, done);
  tell_other_files(words, done);
}

}  // namespace sumscope::report
