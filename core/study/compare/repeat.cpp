#include "study/repeat.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "study/compare/measure.hpp"
#include "study/compare/process.hpp"
#include "study/compare/watched.hpp"

namespace sumscope::study {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t most_runs = 10'000;

std::size_t settle_runs(const repeat_request& asked) {
  if (asked.command.empty())
    throw error("give the command after --, as in: repeat -- python train.py");
  std::size_t values = 2;
  std::set<std::string> names;
  for (const varied_variable& variable : asked.environment) {
    values = std::max(values, variable.values.size());
    if (!names.insert(variable.name).second) {
      throw error(
          fmt::format("--env names {} twice; list its values with commas", quote(variable.name)));
    }
  }
  const std::uint64_t runs = asked.runs.value_or(values);
  if (runs < values || runs > most_runs) {
    throw error(fmt::format("--runs must be from {} to {}{}", values, most_runs,
                            values > 2 ? ", to try every value of --env" : ""));
  }
  return runs;
}

/// Where `path` leads now, even through a link to what does not exist yet.
fs::path resolved(const std::string& path) {
  fs::path at = fs::weakly_canonical(fs::absolute(path));
  if (!at.has_filename()) at = at.parent_path();
  for (int links = 0; links < 40 && fs::is_symlink(at); ++links) {
    at = fs::weakly_canonical(at.parent_path() / fs::read_symlink(at));
  }
  return at;
}

bool lies_in(const fs::path& inner, const fs::path& outer) {
  return !outer.empty() && std::ranges::mismatch(outer, inner).in1 == outer.end();
}

fs::path watched_root(const std::string& watch) {
  if (watch.empty()) return {};
  fs::path root = resolved(watch);
  if (fs::is_other(root) || !root.has_filename()) {
    throw error(
        fmt::format("cannot watch {}: give a file or folder, or no --watch for standard output",
                    printable(watch)));
  }
  if (watch.ends_with(".index.json")) {
    throw error("an index holds no weights; give --watch the model's folder");
  }
  return root;
}

/// Never within `root`, which the command may well empty.
fs::path make_keeping_folder(const std::string& keep, const fs::path& root) {
  if (!keep.empty()) {
    if (lies_in(resolved(keep), root) || lies_in(root, resolved(keep))) {
      throw error("--keep and --watch must not lie within each other");
    }
    if (fs::exists(keep) && !(fs::is_directory(keep) && fs::is_empty(keep))) {
      throw error(
          fmt::format("--keep needs a new or empty folder, and {} is neither", printable(keep)));
    }
    fs::create_directories(keep);
    return keep;
  }
  const bool here = !lies_in(resolved("."), root) && access(".", W_OK) == 0;
  const fs::path parent = here ? fs::path() : fs::temp_directory_path();
  if (!here && lies_in(resolved(parent.string()), root))
    throw error("give --keep a folder outside --watch");
  for (int number = 1;; ++number) {
    fs::path folder = parent / fmt::format("sumscope-runs-{}", number);
    if (!fs::exists(fs::symlink_status(folder)) && fs::create_directory(folder)) return folder;
  }
}

std::string setting_text(const repeated_run& run) {
  std::string text;
  for (const auto& [name, value] : run.environment) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", printable(name), printable(value));
  }
  return text;
}

class repeater {
 public:
  repeater(const repeat_request& asked, progress& monitor)
      : asked_(asked),
        monitor_(monitor),
        runs_(settle_runs(asked)),
        root_(watched_root(asked.watch)),
        kept_(make_keeping_folder(asked.keep, root_)) {}

  repeat_report run_and_compare() {
    try {
      if (!root_.empty()) watched_.emplace(root_, kept_ / "before" / root_.filename(), monitor_);
      while (done_.runs.size() < runs_) run_once();
    } catch (const error& failure) {
      throw error(failure.what() + abandon());
    } catch (...) {
      abandon();
      throw;
    }
    tidy();
    done_.command = asked_.command;
    done_.watch = asked_.watch;
    done_.kept = kept_.string();
    compare();
    conclude();
    return std::move(done_);
  }

 private:
  void tidy() {
    if (!watched_) return;
    for (std::string& note : watched_->finish()) notes_.push_back(std::move(note));
  }

  /// Returns the end of the message.
  std::string abandon() {
    tidy();
    const fs::path last = kept_ / fmt::format("run-{}", done_.runs.size() + 1);
    std::error_code ignored;
    if (root_.empty() && fs::is_empty(last / "stdout.txt", ignored))
      fs::remove(last / "stdout.txt");
    remove_empty_folders(last);
    if (asked_.keep.empty()) rmdir(kept_.c_str());
    std::string text;
    if (fs::exists(kept_ / "run-1"))
      text = "; the output so far is in " + printable(kept_.string());
    for (const std::string& note : notes_) text += "; " + note;
    return text;
  }

  void run_once() {
    const std::size_t index = done_.runs.size();
    repeated_run run;
    for (const varied_variable& variable : asked_.environment) {
      run.environment.emplace_back(variable.name, variable.values[index % variable.values.size()]);
    }
    const std::string title =
        fmt::format("run {} of {}{}{}", index + 1, runs_, run.environment.empty() ? "" : " with ",
                    setting_text(run));
    const fs::path folder = kept_ / fmt::format("run-{}", index + 1);
    run.output = (folder / (watched_ ? root_.filename() : "stdout.txt")).string();
    fs::create_directory(folder);
    if (watched_) watched_->look();
    if (asked_.announce) asked_.announce(title);

    const process_result result =
        run_process(asked_.command, run.environment, watched_ ? "" : run.output, monitor_);
    if (!result.failure.empty())
      throw error(fmt::format("{} failed: the command {}", title, result.failure));
    if (result.left_processes) {
      notes_.push_back(title + " left processes running; what they write later is not its output");
    }
    if (const auto stale = watched_ ? watched_->stale_checkpoints() : std::nullopt) {
      throw error(fmt::format(
          "{} failed: the command did not write a checkpoint in {}, which holds {} from before; if "
          "it is not meant to, give --watch the file that it writes",
          title, printable(asked_.watch), *stale));
    }
    if (watched_ && watched_->collect(run.output, index + 1 < runs_) == 0) {
      throw error(fmt::format("{} failed: the command did not write {}{}", title,
                              printable(asked_.watch),
                              watched_->had_files() ? "; what is there is from before" : ""));
    }
    if (!watched_ && index == 0 && fs::is_empty(run.output)) {
      throw error(title + " printed nothing to compare; name its output with --watch");
    }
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
    const bool as_log = !watched_ && asked_.wanted.select.empty() && is_log(a, monitor_);
    const measured_pair pair = as_log ? measure_plain_files(a.file.path, b.file.path, monitor_)
                                      : measure_somehow(a, b, asked_.wanted, monitor_);
    return judge_files(pair, a, b, asked_.wanted);
  }

  void compare() {
    const auto severity = [](verdict v) {
      return v == verdict::identical ? 0 : v == verdict::rounding_sized ? 1 : 2;
    };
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

  void conclude() {
    diff_report& out = done_.comparison;
    out.notes.insert(out.notes.end(), notes_.begin(), notes_.end());
    if (const auto stale = watched_ ? watched_->left_out() : std::nullopt) {
      out.evidence.push_back(fmt::format("Left out {}, which a run did not write.", *stale));
    }
    std::set<std::size_t> outputs;
    bool any_setting_repeated = false;
    bool repeats_agree = true;
    for (std::size_t i = 0; i < runs_; ++i) {
      outputs.insert(done_.runs[i].same_as);
      const auto first =
          std::ranges::find(done_.runs, done_.runs[i].environment, &repeated_run::environment);
      any_setting_repeated |= &*first != &done_.runs[i];
      repeats_agree &= first->same_as == done_.runs[i].same_as;
    }
    if (outputs.size() == 1) {
      out.headline = fmt::format("All {} runs agree. {}", runs_, out.headline);
      if (fs::is_empty(done_.runs[0].output)) out.evidence.emplace_back("The output is empty.");
      out.evidence.emplace_back(
          "A rare race can hide in a few runs, and other hardware may differ.");
      return;
    }
    std::string summary =
        fmt::format("The {} runs gave {} different outputs.", runs_, outputs.size());
    if (!asked_.environment.empty()) {
      summary += !any_setting_repeated
                     ? " No setting ran twice, so the runs might differ at one setting too."
                 : repeats_agree
                     ? " Runs with the same setting agree, so the output follows the setting."
                     : " Runs with the same setting differ too.";
      if (!any_setting_repeated) {
        out.try_next.insert(out.try_next.begin(),
                            fmt::format("Use --runs {} to run each setting twice.", 2 * runs_));
      }
    }
    if (runs_ > 2)
      summary += fmt::format(" What follows is run 1 against run {}.", done_.compared + 1);
    out.evidence.insert(out.evidence.begin(), summary);
  }

  const repeat_request& asked_;
  progress& monitor_;
  std::size_t runs_;
  fs::path root_;  // empty for standard output
  fs::path kept_;
  std::optional<watched_path> watched_;
  std::vector<std::string> notes_;
  repeat_report done_;
};

}  // namespace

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

repeat_report repeat(const repeat_request& asked, progress& monitor) {
  try {
    return repeater(asked, monitor).run_and_compare();
  } catch (const fs::filesystem_error& failure) {
    throw error(fmt::format("cannot use {}: {}", quote(failure.path1().string()),
                            failure.code().message()));
  }
}

}  // namespace sumscope::study
