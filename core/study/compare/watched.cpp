#include "study/compare/watched.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "study/compare/folders.hpp"
#include "study/compare/measure.hpp"
#include "study/output_file.hpp"
#include "study/wording.hpp"

namespace sumscope::study {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// A watched folder may hold a data set, so only this much of it is copied beforehand.
constexpr std::uint64_t most_saved = std::uint64_t{1} << 30;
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

/// `diff` passes over these.
bool is_hidden(const fs::path& name) {
  return std::any_of(name.begin(), name.end(),
                     [](const fs::path& part) { return part.native().starts_with('.'); });
}

/// Our own output may be redirected into the watched folder.
bool is_own_output(std::uint64_t device, std::uint64_t inode) {
  return std::ranges::any_of(
      std::initializer_list<int>{STDOUT_FILENO, STDERR_FILENO}, [&](int out) {
        struct stat own{};
        return fstat(out, &own) == 0 && own.st_dev == device && own.st_ino == inode;
      });
}

void send_bytes(const fs::path& from, const byte_sink& sink, progress& monitor) {
  const io::file source = io::open_file(from.string(), monitor);
  std::string buffer(std::min<std::uint64_t>(fs::file_size(from) + 1, 1 << 20), '\0');
  while (const std::size_t got = source.read(buffer)) {
    sink({buffer.data(), got});
    monitor.report("copying", -1);
  }
}

void copy_time(const fs::path& from, const fs::path& to) {
  std::error_code ignored;
  fs::last_write_time(to, fs::last_write_time(from), ignored);
}

/// Makes the new file `to`, whole or not at all.
void copy_whole(const fs::path& from, const fs::path& to, progress& monitor) {
  fs::create_directories(to.parent_path());
  if (!is_missing(to)) throw error(fmt::format("cannot write {}: it exists", quote(to.string())));
  output_file copy(to.string());
  send_bytes(from, [&](std::string_view bytes) { copy.write(bytes); }, monitor);
  copy.commit();
  std::error_code ignored;
  fs::permissions(to, fs::status(from).permissions() & fs::perms::all, ignored);
  copy_time(from, to);
}

/// Writes into the very file `to`, which may have other names. The room is claimed first, so that a
/// full disk leaves it as it was.
void overwrite(const fs::path& from, const fs::path& to) {
  const std::string label = quote(to.string());
  const auto require = [&](bool done) {
    if (done) return;
    const std::string reason = std::generic_category().message(errno);
    throw error(fmt::format("cannot write {}: {}", label, reason));
  };
  const auto size = static_cast<off_t>(fs::file_size(from));
  const int out = open(to.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
  require(out >= 0);
  try {
    require(fallocate(out, FALLOC_FL_KEEP_SIZE, 0, size) == 0 ||
            (errno != ENOSPC && errno != EDQUOT));
    send_bytes(
        from, [&](std::string_view bytes) { write_all(out, bytes, label); }, progress::none());
    require(ftruncate(out, size) == 0);
  } catch (...) {
    close(out);
    throw;
  }
  require(close(out) == 0);
  copy_time(from, to);
}

void move_file(const fs::path& from, const fs::path& to, progress& monitor) {
  fs::create_directories(to.parent_path());
  std::error_code failure;
  // Another name for the same file could be written through, and change what was kept.
  const bool shared = fs::hard_link_count(from) > 1;
  if (!shared) fs::rename(from, to, failure);
  if (!shared && !failure) return;
  copy_whole(from, to, monitor);
  fs::remove(from);
}

std::string some_of(const std::set<fs::path>& names, const fs::path& root) {
  const fs::path& first = *names.begin();
  return quote((first.empty() ? root.filename() : first).string()) +
         (names.size() == 1 ? "" : fmt::format(" and {}", counted(names.size() - 1, "other file")));
}

}  // namespace

void remove_empty_folders(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& item : fs::directory_iterator(folder, ignored)) {
    if (item.is_directory() && !item.is_symlink()) remove_empty_folders(item.path());
  }
  rmdir(folder.c_str());
}

std::optional<watched_path::state> watched_path::state_of(const path& at) {
  struct stat status{};
  if (lstat(at.c_str(), &status) != 0) return std::nullopt;
  state found;
  if (S_ISLNK(status.st_mode)) {
    const bool to_file = stat(at.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    found.is = to_file ? kind::link_to_file : kind::other_link;
  } else if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) {
    found.is = S_ISDIR(status.st_mode) ? kind::folder : kind::file;
  }
  if (is_own_output(status.st_dev, status.st_ino)) found.is = kind::special;
  found.device = status.st_dev;
  found.inode = status.st_ino;
  found.size = static_cast<std::uint64_t>(status.st_size);
  found.modified = nanoseconds(status.st_mtim);
  found.changed = nanoseconds(status.st_ctim);
  return found;
}

watched_path::listing watched_path::list() const {
  listing found;
  const std::optional<state> top = state_of(root_);
  if (!top) return found;
  found[""] = *top;
  if (!fs::is_directory(root_)) return found;
  for (const fs::directory_entry& item : fs::recursive_directory_iterator(root_)) {
    monitor_.report("listing", -1);
    std::optional<state> inner = state_of(item.path());
    if (!inner) continue;
    // Where the command made the root a link, all that is under it lies elsewhere.
    if (top->is == kind::other_link)
      inner->is = inner->has_data() ? kind::link_to_file : kind::special;
    found[item.path().lexically_relative(root_)] = *inner;
  }
  return found;
}

watched_path::watched_path(path root, path originals, progress& monitor)
    : root_(std::move(root)), originals_(std::move(originals)), monitor_(monitor) {
  std::vector<std::pair<std::uint64_t, path>> files;
  for (const auto& [name, found] : list()) {
    if (found.has_data() && access(under(root_, name).c_str(), R_OK) == 0) {
      files.emplace_back(found.size, name);
    }
  }
  std::ranges::sort(files);
  std::uint64_t total = 0;
  try {
    for (const auto& [size, name] : files) {
      total += size;
      if (total > most_saved && !name.empty()) break;
      copy_whole(under(root_, name), under(originals_, name), monitor_);
      saved_.insert(name);
    }
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(originals_.parent_path(), ignored);
    throw;
  }
}

void watched_path::look() {
  before_ = list();
  identities_.clear();
  // Time stamps move in ticks, so a write soon after the last one might not show. Some file systems
  // tick every two seconds, and give themselves away by whole seconds.
  constexpr std::int64_t tick = second / 50;
  const std::int64_t now = now_in_nanoseconds();
  std::int64_t wait = tick;
  for (const auto& [name, found] : before_) {
    if (!found.has_data()) continue;
    identities_.insert(found.identity());
    if (found.modified % second == 0 && found.modified <= now) {
      wait = std::max(wait, found.modified + 2 * second - now);
    }
  }
  started_ = now;
  for (const std::int64_t end = now + wait;
       now_in_nanoseconds() < end && now_in_nanoseconds() >= now;) {
    monitor_.report("", -1);
    std::this_thread::sleep_for(5ms);
  }
}

bool watched_path::equals_original(const path& name) const {
  const path at = under(root_, name);
  return saved_.contains(name) && fs::is_regular_file(at) &&
         same_bytes(at.string(), under(originals_, name).string(), progress::none());
}

bool watched_path::was_written(const path& name, const state& now) const {
  const auto old = before_.find(name);
  if (identities_.contains(now.identity())) {
    // A change of owner or name writes nothing, but `cp -p` may write and keep the size and time.
    return old != before_.end() && old->second.changed != now.changed && saved_.contains(name) &&
           !carried_.contains(name) && !equals_original(name);
  }
  // A new link may lead to an old file.
  const bool same_file = old != before_.end() && old->second.inode == now.inode;
  return now.is == kind::file || same_file || now.modified >= started_;
}

void watched_path::keep_file(const path& name, const state& now, const path& to,
                             bool another_follows) {
  const path at = under(root_, name);
  const auto old = before_.find(name);
  const bool existed = old != before_.end() || saved_.contains(name);
  const bool plain = now.is == kind::file && (old == before_.end() || old->second.is == kind::file);
  // A file that came out as it was before may only have been touched. Later runs settle that by
  // starting without it.
  if (another_follows && plain && equals_original(name)) withheld_.insert(name);
  if (another_follows && plain && (!existed || withheld_.contains(name))) {
    return move_file(at, to, monitor_);
  }
  copy_whole(at, to, monitor_);
  if (!another_follows || !existed) return;
  if (!plain || !saved_.contains(name)) {
    carried_.insert(name);
  } else if (old != before_.end() && old->second.inode == now.inode) {
    overwrite(under(originals_, name), at);
  } else {
    fs::remove(at);  // It may be another name of some other file. `collect` puts it back.
  }
}

std::optional<std::string> watched_path::stale_checkpoints() const {
  std::set<path> stale;
  for (const auto& [name, now] : list()) {
    if (!now.has_data() || is_hidden(name) || !is_named_like_checkpoint(name.string())) continue;
    if (was_written(name, now)) return std::nullopt;
    stale.insert(name);
  }
  return stale.empty() ? std::nullopt : std::optional(some_of(stale, root_));
}

std::optional<std::string> watched_path::left_out() const {
  return untouched_.empty() ? std::nullopt : std::optional(some_of(untouched_, root_));
}

std::size_t watched_path::collect(const path& to, bool another_follows) {
  const listing after = list();
  std::size_t written = 0;
  for (const auto& [name, now] : after) {
    if (!now.has_data()) continue;
    if (was_written(name, now)) {
      keep_file(name, now, under(to, name), another_follows);
      ++written;
    } else if (!is_hidden(name)) {
      untouched_.insert(name);
    }
  }
  if (written == 0) return 0;
  if (!another_follows) {
    withheld_.clear();
    return written;
  }
  // Deepest first, so that a folder is empty by its turn. One that is not empty stays.
  for (auto item = after.end(); item != after.begin();) {
    --item;
    if (before_.contains(item->first)) continue;
    const path at = under(root_, item->first);
    const bool elsewhere = !item->first.empty() && after.begin()->second.is == kind::other_link;
    if (item->second.is == kind::folder) rmdir(at.c_str());
    if (!elsewhere && fs::is_symlink(at)) fs::remove(at);
  }
  // Until they are back they count as withheld, so that `finish` sees to them after a failure.
  std::vector<path> missing;
  for (const path& name : saved_) {
    if (is_missing(under(root_, name)) && withheld_.insert(name).second) missing.push_back(name);
  }
  for (const path& name : missing) {
    copy_whole(under(originals_, name), under(root_, name), progress::none());
    withheld_.erase(name);
  }
  return written;
}

std::vector<std::string> watched_path::finish() {
  std::set<path> replaced;
  for (const path& name : withheld_) {
    if (!is_missing(under(root_, name))) continue;
    try {
      // Moving needs no room, which may be what ended the runs.
      move_file(under(originals_, name), under(root_, name), progress::none());
      saved_.erase(name);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): a note says where it is
    }
  }
  for (const path& name : saved_) {
    if (equals_original(name)) {
      fs::remove(under(originals_, name));
    } else {
      replaced.insert(name);
    }
  }
  saved_.clear();
  remove_empty_folders(originals_.parent_path());

  std::vector<std::string> notes;
  if (!replaced.empty()) {
    notes.push_back(
        fmt::format("the command replaced or removed {}; what was there before is in {}",
                    some_of(replaced, root_), printable(originals_.parent_path().string())));
  }
  if (!carried_.empty()) {
    notes.push_back(fmt::format(
        "each run found {} as the run before had left it, which matters if the command reads or "
        "appends to it",
        some_of(carried_, root_)));
  }
  return notes;
}

}  // namespace sumscope::study
