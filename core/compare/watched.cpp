#include "compare/watched.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/file.hpp"
#include "os/output_file.hpp"

namespace sumscope::compare {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::int64_t second = 1'000'000'000;

fs::path under(const fs::path& root, const fs::path& name) {
  return name.empty() ? root : root / name;
}

std::int64_t nanoseconds(const timespec& time) { return time.tv_sec * second + time.tv_nsec; }

std::int64_t now_in_nanoseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / 1ns;
}

bool is_missing(const fs::path& at) {
  std::error_code ignored;
  return fs::symlink_status(at, ignored).type() == fs::file_type::not_found;
}

/// These change in a project's folder whether or not the command writes anything.
bool belongs_to_tools(const fs::path& name) {
  return name.filename() == ".git" || name.filename() == "__pycache__";
}

/// Our own output may be redirected into the watched folder.
bool is_own_output(std::uint64_t device, std::uint64_t inode) {
  return std::ranges::any_of(
      std::initializer_list<int>{STDOUT_FILENO, STDERR_FILENO}, [&](int out) {
        struct stat own{};
        return fstat(out, &own) == 0 && own.st_dev == device && own.st_ino == inode;
      });
}

void copy_permissions(const fs::path& from, const fs::path& to) {
  std::error_code ignored;  // Some file systems have none.
  const fs::file_status status = fs::status(from, ignored);
  if (fs::exists(status)) fs::permissions(to, status.permissions() & fs::perms::all, ignored);
}

/// Makes the new file `to`, whole or not at all.
void copy_whole(const fs::path& from, const fs::path& to, progress& monitor) {
  const io::file source = io::open_file(from.string(), monitor);
  output_file copy(to.string());
  std::string buffer(std::min<std::uint64_t>(fs::file_size(from) + 1, 1 << 20), '\0');
  while (const std::size_t got = source.read(buffer)) {
    copy.write({buffer.data(), got});
    monitor.report("copying", -1);
  }
  copy.commit();
  copy_permissions(from, to);
  std::error_code ignored;
  fs::last_write_time(to, fs::last_write_time(from), ignored);
}

}  // namespace

bool lies_in(const fs::path& inner, const fs::path& outer) {
  return !outer.empty() && std::ranges::mismatch(outer, inner).in1 == outer.end();
}

void remove_empty_folders(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& item : fs::directory_iterator(folder, ignored)) {
    if (item.is_directory() && !item.is_symlink()) remove_empty_folders(item.path());
  }
  rmdir(folder.c_str());
}

watched_path::watched_path(path root, path kept, progress& monitor)
    : root_(std::move(root)),
      kept_(std::move(kept)),
      monitor_(monitor),
      may_be_cleared_(is_missing(root_) || (fs::is_directory(root_) && fs::is_empty(root_))) {}

std::optional<watched_path::state> watched_path::state_of(const path& at) {
  struct stat status{};
  if (lstat(at.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw fs::filesystem_error("", at, {errno, std::generic_category()});
  }
  state found;
  found.is_link = S_ISLNK(status.st_mode);
  if (found.is_link && stat(at.c_str(), &status) != 0) return found;
  if (S_ISDIR(status.st_mode)) {
    // One that cannot be listed is taken for a file, so that it is an error only if it changes.
    found.is = access(at.c_str(), R_OK | X_OK) == 0 ? kind::folder : kind::file;
  } else if (S_ISREG(status.st_mode) && !is_own_output(status.st_dev, status.st_ino)) {
    found.is = kind::file;
    found.has_other_names = status.st_nlink > 1;
  }
  found.device = status.st_dev;
  found.inode = status.st_ino;
  found.size = static_cast<std::uint64_t>(status.st_size);
  found.modified = nanoseconds(status.st_mtim);
  found.changed = nanoseconds(status.st_ctim);
  return found;
}

void watched_path::add_to(listing& found, const path& name, bool behind_link,
                          std::set<path>& followed) const {
  monitor_.report("listing", -1);
  const path at = under(root_, name);
  std::optional<state> now = state_of(at);
  if (!now || (!may_be_cleared_ && belongs_to_tools(name))) return;
  now->behind_link = behind_link;
  found[name] = *now;
  if (now->is != kind::folder) return;
  if (now->is_link || behind_link) {
    // What is in the root is listed under its own name, and what is above it is not watched.
    const path target = fs::canonical(at);
    if (lies_in(target, root_) || lies_in(root_, target) || lies_in(target, kept_) ||
        !followed.insert(target).second) {
      return;
    }
  }
  // In order, so that of two links to one folder the same is followed in every run.
  std::set<path> inner;
  std::error_code failure;
  for (const auto& item : fs::directory_iterator(at, failure)) inner.insert(item.path().filename());
  if (failure && !is_missing(at)) throw fs::filesystem_error("", at, failure);
  for (const path& item : inner) add_to(found, name / item, behind_link || now->is_link, followed);
}

watched_path::listing watched_path::list() const {
  listing found;
  std::set<path> followed;
  add_to(found, {}, false, followed);
  return found;
}

void watched_path::look() {
  before_ = list();
  started_ = now_in_nanoseconds();
  // Time stamps move in ticks, so a write soon after the last one might not show. Some file systems
  // tick every two seconds, and give themselves away by whole seconds.
  std::int64_t wait = second / 50;
  std::multimap<std::int64_t, path, std::greater<>> latest_first;
  for (const auto& [name, found] : before_) {
    if (found.is != kind::file) continue;
    latest_first.emplace(found.changed, under(root_, name));
    if (found.modified % second == 0 && found.modified <= started_) {
      wait = std::max(wait, found.modified + 2 * second - started_);
    }
  }
  while (now_in_nanoseconds() < started_ + wait && now_in_nanoseconds() >= started_) {
    monitor_.report("", -1);
    std::this_thread::sleep_for(5ms);
  }
  std::vector<path> files;
  for (const auto& [time, file] : latest_first) files.push_back(file);
  uses_.emplace(files);
}

run_files watched_path::changes() {
  uses_->update();
  after_ = list();
  std::set<decltype(state().identity())> known;
  for (const auto& [name, old] : before_) known.insert(old.identity());
  run_files found;
  const auto group_of = [&](const path& name, const state& now) -> run_files::names& {
    const auto old = before_.find(name);
    const file_use use = uses_->use_of(under(root_, name));
    if (old != before_.end() && old->second.inode == now.inode) {
      if (use == file_use::written || old->second.size != now.size) return found.written;
      const bool same = old->second.modified == now.modified && old->second.changed == now.changed;
      return same ? found.untouched : found.reused;
    }
    if (known.contains(now.identity()) && !now.is_link) return found.untouched;  // It was renamed.
    // A new link may lead to an old file, or to a whole data set.
    if (now.is_shared() && now.modified < started_) {
      return now.behind_link && now.changed < started_ ? found.untouched : found.reused;
    }
    return use == file_use::read && old->second.size == now.size ? found.reused : found.written;
  };
  for (const auto& [name, now] : after_) {
    if (now.is == kind::file) group_of(name, now).insert(name);
  }
  return found;
}

void watched_path::keep_file(const path& name, const path& to, bool move) const {
  const path at = under(root_, name);
  const state& listed = after_.at(name);
  fs::create_directories(to.parent_path());
  if (move && !listed.is_shared() && std::rename(at.c_str(), to.c_str()) == 0) return;
  copy_whole(at, to, monitor_);
  const std::optional<state> now = state_of(at);
  if (!now || now->identity() != listed.identity()) {
    throw error(fmt::format("{} changed after the run had ended", quote(at.string())));
  }
  if (move && !listed.is_link) fs::remove(at);
}

void watched_path::keep(const run_files::names& names, const path& to, bool clear) {
  const auto goes = [&](const path& name, const state& now) {
    return clear && may_be_cleared_ && !now.behind_link && !before_.contains(name);
  };
  for (const path& name : names) keep_file(name, under(to, name), goes(name, after_.at(name)));
  // Deepest first, so that a folder is done with by its turn, and no copy goes through a link.
  for (const auto& [name, now] : std::views::reverse(after_)) {
    const path at = under(root_, name);
    const path copy = under(to, name);
    if (now.is_link && !before_.contains(name) && is_missing(copy)) {
      fs::create_directories(copy.parent_path());
      fs::copy_symlink(at, copy);
    } else if (now.is == kind::folder && !is_missing(copy)) {
      copy_permissions(at, copy);
    }
    if (!goes(name, now)) continue;
    if (now.is_link && fs::is_symlink(at)) fs::remove(at);
    if (now.is == kind::folder) rmdir(at.c_str());  // One that is not empty stays.
  }
}

}  // namespace sumscope::compare
