#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "report/compare/parts.hpp"

namespace sumscope::report {
namespace {

void tell_caveats(verdict_words& words, const repeat_report& done) {
  const run_caveats& found = done.caveats;
  const bool identical = done.comparison.judged == verdict::identical;
  // Fine-tuning and resuming look alike from here.
  if (identical && !found.old_checkpoints.empty()) {
    words.headline +=
        fmt::format(" That shows nothing if the runs only resumed from {}, which was there before.",
                    found.old_checkpoints);
  }
  const auto tell = [&](const std::string& names, fmt::format_string<const std::string&> sentence) {
    if (!names.empty()) words.evidence.push_back(fmt::format(sentence, names));
  };
  tell(found.untouched, "Left out {}, which a run did not write.");
  tell(found.reused, "A run touched, updated or linked to {} from before, which was compared too.");
  tell(found.not_rewritten, "A later run found {} in place, and did not write it afresh.");
  if (found.unnamed_run_folder) {
    words.evidence.push_back(fmt::format(
        "The files in ${} were compared, and not what the runs printed.", run_folder_variable));
  }
  if (identical || !found.watch_held_files) return;
  words.try_next.insert(
      words.try_next.begin(),
      fmt::format("{} held files at the start, so each run found the earlier output there, and "
                  "what another program changed counts as the run's. If the command resumes, "
                  "appends or skips work, watch a new path, or {}.",
                  quote(done.watch), use_run_folder));
}

std::string settings_summary(const repeat_report& done) {
  std::vector<std::string> varying;
  std::vector<std::string> steady;
  for (const auto& [setting, agrees] : done.agrees_with_itself)
    (agrees ? steady : varying).push_back(setting);
  if (varying.empty()) {
    return steady.empty() ? " No setting ran twice, so the runs might differ at one setting too."
                          : " Runs with the same setting agree, so the output follows the setting.";
  }
  return fmt::format(" Runs with {} differ among themselves{}.", some_of(varying),
                     steady.empty() ? "" : fmt::format("; those with {} agree", some_of(steady)));
}

}  // namespace

verdict_words put_in_words(const repeat_report& done) {
  const auto& environment = done.runs[0].environment;
  const auto is_threads = [](const auto& set) { return set.first == "OMP_NUM_THREADS"; };
  verdict_words words = put_in_words(done.comparison, std::ranges::any_of(environment, is_threads));
  tell_caveats(words, done);
  const std::size_t runs = done.runs.size();
  std::set<std::size_t> outputs;
  for (const repeated_run& run : done.runs) outputs.insert(run.same_as);
  if (outputs.size() == 1) {
    words.headline = fmt::format("All {} runs agree. {}", runs, words.headline);
    if (done.output_is_empty) words.evidence.emplace_back("The output is empty.");
    words.evidence.emplace_back(
        "A rare race can hide in a few runs, and other hardware may differ.");
    return words;
  }
  std::string summary = fmt::format("The {} runs gave {} different outputs.", runs, outputs.size());
  if (!environment.empty()) summary += settings_summary(done);
  if (!environment.empty() && done.agrees_with_itself.empty()) {
    words.try_next.insert(words.try_next.begin(),
                          fmt::format("Use --runs {} to run each setting twice.", 2 * runs));
  }
  const auto far = std::ranges::find_if(done.runs, [](const repeated_run& run) {
    return run.judged != verdict::identical && run.judged != verdict::rounding_sized;
  });
  if (done.comparison.judged == verdict::rounding_sized && far != done.runs.end()) {
    words.headline += fmt::format(" That is within one setting: run {} against run 1 is {}.",
                                  far - done.runs.begin() + 1, name_of(far->judged));
  }
  if (runs > 2)
    summary += fmt::format(" What follows is run {} against run {}.", done.compared_with + 1,
                           done.compared + 1);
  words.evidence.insert(words.evidence.begin(), summary);
  return words;
}

}  // namespace sumscope::report
