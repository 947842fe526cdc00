#include "compare/run_outputs.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"
#include "compare/folder_listing.hpp"

namespace sumscope::compare {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view printed_name = "stdout.txt";

/// Where `path` leads now, even through a link to what does not exist yet.
fs::path resolved(const std::string& path) {
  fs::path at = fs::weakly_canonical(fs::absolute(path));
  if (!at.has_filename()) at = at.parent_path();
  for (int links = 0; links < 40 && fs::is_symlink(at); ++links) {
    at = fs::weakly_canonical(at.parent_path() / fs::read_symlink(at));
  }
  return at;
}

fs::path watched_root(const std::string& watch) {
  if (watch.empty() || watch.starts_with(run_folder_placeholder)) return {};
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
    if (mkdir(folder.c_str(), here ? 0777 : 0700) == 0) return folder;
    if (errno != EEXIST) throw fs::filesystem_error("", folder, {errno, std::generic_category()});
  }
}

bool has_placeholder(const std::string& text) {
  return text.find(run_folder_placeholder) != std::string::npos;
}

bool names_run_folder(const repeat_request& asked) {
  return has_placeholder(asked.watch) || std::ranges::any_of(asked.command, has_placeholder) ||
         std::ranges::any_of(asked.environment, [](const varied_variable& variable) {
           return std::ranges::any_of(variable.values, has_placeholder);
         });
}

/// Leaves out hidden files, such as a cache's.
run_files::names checkpoints_among(run_files::names names) {
  std::erase_if(names, [](const fs::path& name) {
    const auto is_hidden = [](const fs::path& part) { return part.native().starts_with('.'); };
    return std::any_of(name.begin(), name.end(), is_hidden) ||
           !is_named_like_checkpoint(name.string());
  });
  return names;
}

run_files::names joined(run_files::names some, const run_files::names& more) {
  some.insert(more.begin(), more.end());
  return some;
}

}  // namespace

run_outputs::run_outputs(const repeat_request& asked, progress& monitor)
    : asked_(asked),
      monitor_(monitor),
      root_(watched_root(asked.watch)),
      kept_(make_keeping_folder(asked.keep, root_)),
      run_folder_(fs::canonical(kept_) / (root_.filename() == "output" ? "own-output" : "output")) {
  if (!root_.empty()) watched_.emplace(root_, run_folder_.parent_path(), monitor);
}

std::string run_outputs::filled_in(std::string text) const {
  const std::string& folder = run_folder_.native();
  for (std::size_t at = 0; (at = text.find(run_folder_placeholder, at)) != std::string::npos;
       at += folder.size()) {
    text.replace(at, run_folder_placeholder.size(), folder);
  }
  return text;
}

fs::path run_outputs::folder_of(std::size_t run) const {
  return kept_ / fmt::format("run-{}", run + 1);
}

std::string run_outputs::some_of(const run_files::names& names) const {
  if (names.empty()) return "";
  const fs::path& first = *names.begin();
  return quote((first.empty() ? root_.filename() : first).string()) +
         (names.size() == 1 ? "" : fmt::format(" and {}", counted(names.size() - 1, "other file")));
}

std::string run_outputs::start_run() {
  // The folders above the originals may be all that kept others from reading them.
  fs::create_directory(folder_of(finished_));
  chmod(folder_of(finished_).c_str(), 0700);
  fs::create_directory(run_folder_);
  own_.emplace(run_folder_, run_folder_.parent_path(), monitor_);
  if (!own_->may_be_cleared()) {
    throw error(
        fmt::format("{} is still in use after run {}", printable(run_folder_.string()), finished_));
  }
  own_->look();
  if (watched_) watched_->look();
  const bool names_output = watched_ || names_run_folder(asked_);
  return names_output ? "" : (folder_of(finished_) / printed_name).string();
}

std::string run_outputs::obstacle() const {
  if (watched_ && !watched_->may_be_cleared()) {
    return fmt::format(
        "; earlier output may be in its way, since {} held files at the start and so is never "
        "cleared: watch a new path, or {}",
        printable(asked_.watch), use_run_folder);
  }
  if (finished_ == 0 || watched_ || used_run_folder_) return "";
  return std::string("; if what run 1 left behind is in its way, ") + use_run_folder;
}

std::string run_outputs::keep_watched(bool another_follows) {
  run_files found = watched_->changes();
  const run_files::names old = joined(found.untouched, found.reused);
  const std::string watch = printable(asked_.watch);
  if (found.written.empty()) {
    if (old.empty() || watched_->may_be_cleared()) return "did not write " + watch;
    return (found.reused.empty()
                ? fmt::format("did not write {}; what is there is from before", watch)
                : fmt::format("did not write {} afresh, but only touched or updated what was there",
                              some_of(found.reused))) +
           obstacle();
  }
  if (const auto stale = checkpoints_among(old);
      !watched_->may_be_cleared() && !stale.empty() && checkpoints_among(found.written).empty()) {
    return fmt::format(
        "did not write a new checkpoint in {}, which holds {} from before; if it is not meant to, "
        "give --watch the file that it writes{}",
        watch, some_of(stale), obstacle());
  }
  for (const fs::path& name : old) {
    if (written_.contains(name)) {
      // An earlier run's file must not stand in for this one's.
      found.reused.erase(name);
      not_rewritten_.insert(name);
    } else {
      (found.reused.contains(name) ? reused_ : untouched_).insert(name);
    }
  }
  const fs::path to = folder_of(finished_) / root_.filename();
  if (watched_->may_be_cleared() && another_follows) {
    for (const fs::path& name : found.written) moved_[name] = to;
  }
  watched_->keep(joined(found.written, found.reused), to, another_follows);
  written_.merge(found.written);
  return "";
}

std::string run_outputs::keep_run(bool another_follows) {
  const fs::path folder = folder_of(finished_);
  const run_files own = own_->changes();
  own_->keep(joined(own.written, own.reused), folder / run_folder_.filename(), true);
  rmdir(run_folder_.c_str());
  const bool uses_run_folder = !own.written.empty();
  if (watched_) {
    if (std::string failure = keep_watched(another_follows); !failure.empty()) return failure;
  } else if (!uses_run_folder && (used_run_folder_ || names_run_folder(asked_))) {
    return fmt::format("wrote nothing in {}", run_folder_placeholder);
  } else if (!asked_.watch.empty() && !fs::exists(to_compare(finished_))) {
    return "did not write " + printable(asked_.watch);
  } else if (!uses_run_folder && finished_ == 0 && fs::is_empty(folder / printed_name)) {
    return fmt::format("printed nothing to compare; name its output with --watch, or {}",
                       use_run_folder);
  }
  used_run_folder_ |= uses_run_folder;
  ++finished_;
  return "";
}

std::string run_outputs::to_compare(std::size_t run) const {
  const fs::path folder = folder_of(run);
  if (watched_) return (used_run_folder_ ? folder : folder / root_.filename()).string();
  if (compares_printed()) return (folder / printed_name).string();
  const std::size_t start = std::min(asked_.watch.size(), run_folder_placeholder.size());
  return (folder / run_folder_.filename()).string() + asked_.watch.substr(start);
}

std::optional<std::string> run_outputs::moved_away() const {
  run_files::names gone;
  for (const auto& [name, to] : moved_) {
    std::error_code ignored;
    if (!fs::exists(name.empty() ? root_ : root_ / name, ignored)) gone.insert(name);
  }
  if (gone.empty()) return std::nullopt;
  return fmt::format("{} appeared during a run and was moved away; see {}", some_of(gone),
                     printable(moved_.at(*gone.begin()).string()));
}

run_caveats run_outputs::caveats() const {
  return {some_of(checkpoints_among(untouched_)),
          some_of(untouched_),
          some_of(reused_),
          some_of(not_rewritten_),
          !watched_ && !compares_printed() && !names_run_folder(asked_),
          watched_ && !watched_->may_be_cleared()};
}

bool run_outputs::abandon() {
  std::error_code ignored;
  const fs::path printed = folder_of(finished_) / printed_name;
  if (!watched_ && fs::is_empty(printed, ignored)) fs::remove(printed, ignored);
  remove_empty_folders(folder_of(finished_));
  remove_empty_folders(run_folder_);
  if (asked_.keep.empty()) rmdir(kept_.c_str());
  return fs::exists(kept_, ignored) && !fs::is_empty(kept_, ignored);
}

}  // namespace sumscope::compare
