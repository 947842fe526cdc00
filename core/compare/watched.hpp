// A file or folder that a repeated command writes. `keep` is the only code in `repeat` that changes
// such a place, and it does so only to one that was absent or empty before the first run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "base/progress.hpp"
#include "os/first_use.hpp"

namespace sumscope::compare {

/// The files in a watched place after a run, by their paths within it. A watched file's is empty.
struct run_files {
  using names = std::set<std::filesystem::path>;

  names written;
  /// Changed in some way, but not seen to be made afresh, so they may hold only what they held.
  names reused;
  names untouched;
};

class watched_path {
 public:
  using path = std::filesystem::path;

  /// Nothing in the folder `kept` is watched, even through a link. `monitor` must outlive this.
  watched_path(path root, path kept, progress& monitor);

  /// Whether it was absent or empty at the start.
  bool may_be_cleared() const { return may_be_cleared_; }

  /// Notes what is there, just before a run.
  void look();

  run_files changes();

  /// Copies `names`, which are among the latest `changes`, and the new links to the new path `to`.
  /// With `clear`, and if it `may_be_cleared`, moves them instead.
  void keep(const run_files::names& names, const path& to, bool clear);

 private:
  enum class kind : std::uint8_t { file, folder, other };

  struct state {
    // Through any link.
    kind is = kind::other;
    std::uint64_t device = 0, inode = 0, size = 0;
    std::int64_t modified = 0, changed = 0;  ///< in nanoseconds
    bool has_other_names = false;

    bool is_link = false;
    bool behind_link = false;

    auto identity() const { return std::tuple(device, inode, size, modified); }
    /// Whether its bytes can be reached, and changed, by a path outside the watched place.
    bool is_shared() const { return has_other_names || is_link || behind_link; }
  };
  using listing = std::map<path, state>;

  static std::optional<state> state_of(const path& at);
  listing list() const;
  void add_to(listing& found, const path& name, bool behind_link, std::set<path>& followed) const;
  void keep_file(const path& name, const path& to, bool move) const;

  path root_;
  path kept_;
  progress& monitor_;
  bool may_be_cleared_;
  listing before_, after_;
  std::int64_t started_ = 0;
  std::optional<first_use_watch> uses_;
};

/// Whether `inner` is `outer` or is under it, by their spelling.
bool lies_in(const std::filesystem::path& inner, const std::filesystem::path& outer);

/// Removes `folder` and those in it, but for any that hold a file.
void remove_empty_folders(const std::filesystem::path& folder);

}  // namespace sumscope::compare
