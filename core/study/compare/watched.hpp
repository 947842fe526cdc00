// The file or folder that a repeated command writes. Every change that `repeat` makes to the user's
// files is made here, and only to a path that changed while the command ran.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/progress.hpp"

namespace sumscope::study {

class watched_path {
 public:
  using path = std::filesystem::path;

  /// Copies what is at `root` already to `originals`, which must be alone in a new folder.
  /// `monitor` must outlive this.
  watched_path(path root, path originals, progress& monitor);

  /// Notes what is there, just before a run.
  void look();

  /// Names the checkpoints that are there, if the run wrote none of them.
  std::optional<std::string> stale_checkpoints() const;

  /// Keeps what the run wrote under `to`, and returns the number of files. If another run follows,
  /// leaves things for it as the first run found them; otherwise as this run left them.
  std::size_t collect(const path& to, bool another_follows);

  /// Names the files that a run did not write, if there are any.
  std::optional<std::string> left_out() const;

  /// Puts back what was taken away for a run that then failed, drops the copies of files that are
  /// still as they were, and returns what the user should know.
  std::vector<std::string> finish();

  bool had_files() const { return !before_.empty(); }

 private:
  enum class kind : std::uint8_t { file, folder, link_to_file, other_link, special };

  using file_identity = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t, std::int64_t>;

  struct state {
    kind is = kind::special;
    // Of the file, through any link.
    std::uint64_t device = 0, inode = 0, size = 0;
    std::int64_t modified = 0, changed = 0;  ///< in nanoseconds

    bool has_data() const { return is == kind::file || is == kind::link_to_file; }
    file_identity identity() const { return {device, inode, size, modified}; }
  };
  /// By path within the root; the root itself is the empty path.
  using listing = std::map<path, state>;

  static std::optional<state> state_of(const path& at);
  listing list() const;
  bool was_written(const path& name, const state& now) const;
  bool equals_original(const path& name) const;
  void keep_file(const path& name, const state& now, const path& to, bool another_follows);

  path root_;
  path originals_;
  progress& monitor_;
  listing before_;
  std::set<file_identity> identities_;  // of the files in `before_`
  std::int64_t started_ = 0;
  std::set<path> saved_;      // those with a copy in `originals_`
  std::set<path> withheld_;   // saved ones that later runs have to make afresh
  std::set<path> carried_;    // written ones that a later run saw as the run before left them
  std::set<path> untouched_;  // files that a run did not write
};

/// Removes `folder` and those in it, but for any that hold a file.
void remove_empty_folders(const std::filesystem::path& folder);

}  // namespace sumscope::study
