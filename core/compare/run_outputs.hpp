// What counts as each run's output for `repeat`, and the folder where that is kept.
#pragma once

#include "base/text.hpp"
#include "compare/repeat.hpp"
#include "compare/watched.hpp"

namespace sumscope::compare {

class run_outputs {
 public:
  using path = std::filesystem::path;

  /// Makes the folder. Both arguments must outlive this.
  run_outputs(const repeat_request& asked, progress& monitor);

  const path& folder() const { return kept_; }

  /// Empty at the start of each run. All get the same path, since programs record it in their
  /// output, which would then differ.
  const path& run_folder() const { return run_folder_; }
  std::string filled_in(std::string text) const;

  /// Returns the file for the command's standard output, or nothing if that is not to be kept.
  std::string start_run();

  /// After a run that succeeded. Returns what the command failed to write, if anything.
  std::string keep_run(bool another_follows);

  /// For the end of a failure's message, if earlier output may be its cause.
  std::string obstacle() const;

  // These are for when all the runs are kept.
  bool compares_printed() const { return asked_.watch.empty() && !used_run_folder_; }
  std::string to_compare(std::size_t run) const;
  run_caveats caveats() const;

  /// Says which files were cleared away and have not been written again, since some may be a
  /// user's.
  std::optional<std::string> moved_away() const;

  /// Removes what was made here and is still empty. Returns whether any output is kept.
  bool abandon();

 private:
  path folder_of(std::size_t run) const;
  std::string some_of(const run_files::names& names) const;
  std::string keep_watched(bool another_follows);

  const repeat_request& asked_;
  progress& monitor_;
  path root_;  // empty unless a path of the user's is watched
  path kept_;
  path run_folder_;
  std::optional<watched_path> watched_, own_;
  std::size_t finished_ = 0;
  bool used_run_folder_ = false;
  // Files in `root_`, over all the runs so far.
  run_files::names written_, reused_, untouched_, not_rewritten_;
  std::map<path, path> moved_;  // and where to
};

}  // namespace sumscope::compare
