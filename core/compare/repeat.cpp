#include "compare/repeat.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "compare/measure.hpp"
#include "compare/run_outputs.hpp"
#include "os/process.hpp"

namespace sumscope::compare {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t max_runs = 10'000;

std::string message_of(const fs::filesystem_error& failure) {
  return fmt::format("cannot use {}: {}", quote(failure.path1().string()),
                     failure.code().message());
}

int severity(verdict v) {
  return v == verdict::identical ? 0 : v == verdict::rounding_sized ? 1 : 2;
}

class repeater {
 public:
  repeater(const repeat_request& asked, progress& monitor)
      : asked_(asked), monitor_(monitor), runs_(run_count(asked)), outputs_(asked, monitor) {}

  repeat_report run_and_compare() {
    try {
      while (done_.runs.size() < runs_) run_once();
      for (std::size_t i = 0; i < runs_; ++i) done_.runs[i].output = outputs_.to_compare(i);
      compare();
      if (!asked_.environment.empty()) compare_within_settings();
    } catch (const error& failure) {
      throw error(fmt::format("{}{}", failure.what(), abandon("; ")));
    } catch (const fs::filesystem_error& failure) {
      throw error(message_of(failure) + abandon("; "));
    } catch (...) {
      const std::string whereabouts = abandon("");
      if (asked_.announce && !whereabouts.empty()) asked_.announce(whereabouts);
      throw;
    }
    done_.command = asked_.command;
    done_.watch = asked_.watch;
    done_.kept = outputs_.folder().string();
    conclude();
    return std::move(done_);
  }

 private:
  /// Returns what the user should know, after `separator` unless that is nothing.
  std::string abandon(std::string_view separator) {
    if (outputs_.abandon()) {
      notes_.insert(notes_.begin(),
                    "the output so far is in " + printable(outputs_.folder().string()));
    }
    if (const auto moved = outputs_.moved_away()) notes_.push_back(*moved);
    return fmt::format("{}{}", notes_.empty() ? "" : separator, fmt::join(notes_, "; "));
  }

  void run_once() {
    const std::size_t index = done_.runs.size();
    repeated_run run;
    std::vector<std::pair<std::string, std::string>> environment;
    for (const varied_variable& variable : asked_.environment) {
      run.environment.emplace_back(variable.name, variable.values[index % variable.values.size()]);
      environment.emplace_back(variable.name, outputs_.filled_in(run.environment.back().second));
    }
    environment.emplace_back(run_folder_variable, outputs_.run_folder().string());
    std::vector<std::string> command = asked_.command;
    for (std::string& word : command) word = outputs_.filled_in(word);
    const std::string title = fmt::format("run {} of {}{}{}", index + 1, runs_,
                                          run.environment.empty() ? "" : " with ", run.setting());
    const std::string printed = outputs_.start_run();
    if (asked_.announce) asked_.announce(title);

    const process_result result = run_process(command, environment, printed, monitor_);
    if (result.failure.empty() && result.left_processes) {
      notes_.push_back(title + " left processes running; what they write later is not its output");
    }
    const std::string failure = result.failure.empty() ? outputs_.keep_run(index + 1 < runs_)
                                                       : result.failure + outputs_.obstacle();
    if (!failure.empty()) throw error(fmt::format("{} failed: the command {}", title, failure));
    run.seconds = result.seconds;
    done_.runs.push_back(std::move(run));
  }

  diff_report compare_runs(std::size_t first, std::size_t second) const {
    checkpoint_source a{asked_.reading};
    checkpoint_source b{asked_.reading};
    a.file.path = done_.runs[first].output;
    b.file.path = done_.runs[second].output;
    if (fs::is_directory(a.file.path) || fs::is_directory(b.file.path)) {
      return diff(a, b, asked_.wanted, monitor_);
    }
    const bool as_log =
        outputs_.compares_printed() && asked_.wanted.select.empty() && is_log(a, monitor_);
    const measured_pair pair = as_log ? measure_plain_files(a.file.path, b.file.path, monitor_)
                                      : measure_somehow(a, b, asked_.wanted, monitor_);
    return judge_files(pair, a, b, asked_.wanted);
  }

  void compare() {
    for (std::size_t i = 1; i < runs_; ++i) {
      repeated_run& run = done_.runs[i];
      diff_report against_first = compare_runs(0, i);
      run.judged = against_first.judged;
      run.apart = against_first.apart;
      run.same_as = run.judged == verdict::identical ? 0 : i;
      for (std::size_t k = 1; k < i && run.same_as == i; ++k) {
        // Runs that are the same as each other are equally far from the first.
        const repeated_run& other = done_.runs[k];
        if (other.same_as == k && other.apart.differing == run.apart.differing &&
            other.apart.relative == run.apart.relative &&
            compare_runs(k, i).judged == verdict::identical) {
          run.same_as = k;
        }
      }
      const int so_far = severity(done_.comparison.judged);
      if (so_far == 0 || severity(run.judged) > so_far) {
        done_.compared = i;
        done_.comparison = std::move(against_first);
      }
    }
  }

  /// A race shows between two runs of one setting, where nothing else is mixed in.
  void compare_within_settings() {
    verdict worst = verdict::identical;
    for (std::size_t i = 1; i < runs_; ++i) {
      const auto first =
          std::ranges::find(done_.runs, done_.runs[i].environment, &repeated_run::environment);
      if (&*first == &done_.runs[i]) continue;
      const bool agree = first->same_as == done_.runs[i].same_as;
      done_.agrees_with_itself.try_emplace(first->setting(), true).first->second &= agree;
      if (agree || severity(worst) > severity(verdict::rounding_sized)) continue;
      const auto earlier = static_cast<std::size_t>(first - done_.runs.begin());
      diff_report within = compare_runs(earlier, i);
      if (severity(within.judged) <= severity(worst)) continue;
      worst = within.judged;
      done_.compared_with = earlier;
      done_.compared = i;
      done_.comparison = std::move(within);
    }
  }

  void conclude() {
    std::vector<std::string>& notes = done_.comparison.notes;
    notes.insert(notes.end(), notes_.begin(), notes_.end());
    if (const auto moved = outputs_.moved_away()) notes.push_back(*moved);
    done_.caveats = outputs_.caveats();
    done_.output_is_empty = fs::is_empty(done_.runs[0].output);
  }

  const repeat_request& asked_;
  progress& monitor_;
  std::size_t runs_;
  run_outputs outputs_;
  std::vector<std::string> notes_;
  repeat_report done_;
};

}  // namespace

std::string repeated_run::setting() const {
  std::string text;
  for (const auto& [name, value] : environment) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", printable(name), printable(value));
  }
  return text;
}

varied_variable varied_variable::parse(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    throw error(fmt::format("--env must be NAME=VALUE,VALUE,..., not {}", quote(text)));
  }
  varied_variable variable{std::string(text.substr(0, equals)), {""}};
  for (std::size_t i = equals + 1; i < text.size(); ++i) {
    if (text[i] == ',') {
      variable.values.emplace_back();
    } else {
      variable.values.back() += text[text.substr(i).starts_with("\\,") ? ++i : i];
    }
  }
  return variable;
}

std::size_t run_count(const repeat_request& asked) {
  std::size_t values = 2;
  std::set<std::string> names;
  for (const varied_variable& variable : asked.environment) {
    values = std::max(values, variable.values.size());
    if (variable.name == run_folder_variable) {
      throw error(fmt::format("--env cannot set {}, which sumscope sets", run_folder_variable));
    }
    if (!names.insert(variable.name).second) {
      throw error(
          fmt::format("--env names {} twice; list its values with commas", quote(variable.name)));
    }
  }
  const std::uint64_t runs = asked.runs.value_or(values);
  if (runs < values || runs > max_runs) {
    throw error(fmt::format("--runs must be from {} to {}{}", values, max_runs,
                            values > 2 ? ", to try every value of --env" : ""));
  }
  return runs;
}

repeat_report repeat(const repeat_request& asked, progress& monitor) {
  if (asked.command.empty())
    throw error("give the command after --, as in: repeat -- python train.py");
  try {
    return repeater(asked, monitor).run_and_compare();
  } catch (const fs::filesystem_error& failure) {
    throw error(message_of(failure));
  }
}

}  // namespace sumscope::compare
