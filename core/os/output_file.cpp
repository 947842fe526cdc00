#include "os/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "base/input_guard.hpp"
#include "base/number_text.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"

namespace sumscope {
namespace {

namespace fs = std::filesystem;

struct registry {
  std::mutex lock;
  std::set<std::string> unfinished;
  bool closed = false;
};

registry& temporaries() {
  static registry all;
  return all;
}

[[noreturn]] void fail_to_write(std::string_view label) {
  const char* reason = std::strerror(errno);
  throw error(fmt::format("cannot write {}: {}", label, reason));
}

// /dev/stdout and its like may lead to a regular file that the shell has open. Opened anew, it
// would have a position of its own.
std::optional<int> descriptor_named(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (!path.starts_with(folder)) continue;
    const std::optional<std::uint64_t> number = parse_count(path.substr(folder.size()));
    if (number && *number <= INT_MAX) return static_cast<int>(*number);
  }
  return std::nullopt;
}

// Where a chain of symbolic links ends, so that the file is replaced and the links stay.
fs::path follow_links(fs::path path) {
  constexpr int max_links = 40;
  std::error_code failed;
  for (int i = 0; i < max_links && !descriptor_named(path.native()); ++i) {
    const fs::path next = fs::read_symlink(path, failed);
    if (failed) break;
    path = path.parent_path() / next;
  }
  return path;
}

// In a folder such as /tmp, only the file's owner or the folder's may rename over it.
bool is_held_by_another(const struct stat& file, const fs::path& folder) {
  struct stat found{};
  const uid_t user = geteuid();
  return user != 0 && file.st_uid != user && stat((folder / ".").c_str(), &found) == 0 &&
         (found.st_mode & S_ISVTX) != 0 && found.st_uid != user;
}

std::string path_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

// A file with no name, which goes away however the process ends; or -1 where, as on NFS, there are
// none, or where it could not be given a name later.
int open_unnamed(const fs::path& folder) {
  const int descriptor = open((folder / ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0 || access(path_of(descriptor).c_str(), F_OK) == 0) return descriptor;
  close(descriptor);
  return -1;
}

// Finds a hidden name beside `target` for which `make` succeeds, and lists it for `abandon_all`.
std::string make_temporary(const fs::path& target, std::string_view label,
                           const std::function<bool(const char*)>& make) {
  registry& all = temporaries();
  const std::lock_guard guard(all.lock);
  if (all.closed) throw cancelled();
  for (int attempt = 0;; ++attempt) {
    const fs::path name =
        target.parent_path() / fmt::format(".sumscope-{}-{}.part", getpid(), attempt);
    if (make(name.c_str())) return *all.unfinished.insert(name).first;
    if (errno != EEXIST) fail_to_write(label);
  }
}

}  // namespace

void write_all(int descriptor, std::string_view bytes, std::string_view label) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      usleep(1000);  // someone else made the pipe non-blocking
    } else if (errno != EINTR) {
      fail_to_write(label);
    }
  }
}

output_file::output_file(const std::string& path) try : label_(quote(path)) {
  claim_output(this, path);
  struct stat found{};
  const bool exists = stat(path.c_str(), &found) == 0;
  if (!exists && (errno != ENOENT || path.empty())) fail();
  const fs::path target = follow_links(path);
  if (const std::optional<int> shared = descriptor_named(target.native());
      shared || (exists && !S_ISREG(found.st_mode))) {
    descriptor_ =
        shared ? fcntl(*shared, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail();
    return;
  }
  // Renaming would replace a file that is protected against writing.
  if (exists && access(path.c_str(), W_OK) != 0) fail();
  if (exists && is_held_by_another(found, target.parent_path())) {
    throw error(fmt::format("cannot write {}: its folder lets only its owner replace it", label_));
  }

  target_ = target.string();
  descriptor_ = open_unnamed(target.parent_path());
  if (descriptor_ < 0) {
    const std::string label = exists ? label_ + " by way of a new file in its folder" : label_;
    temporary_ = make_temporary(target, label, [&](const char* name) {
      descriptor_ = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      return descriptor_ >= 0;
    });
  }
  if (!exists) return;
  // Only root may give a file away, but anyone in its group may keep that.
  if (fchown(descriptor_, found.st_uid, found.st_gid) != 0) {
    std::ignore = fchown(descriptor_, geteuid(), found.st_gid);
  }
  fchmod(descriptor_, found.st_mode & 0777);
} catch (...) {
  release_output(this);
}

output_file::~output_file() {
  release_output(this);
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_.empty()) return;
  const std::lock_guard guard(temporaries().lock);
  unlink(temporary_.c_str());
  temporaries().unfinished.erase(temporary_);
}

void output_file::commit() {
  // A reader may have made light of the error, or the file may have been put there since.
  claim_output(this, target_);
  // Only a rename can replace a file, and that needs a name to start from.
  if (temporary_.empty() && !target_.empty()) {
    const std::string unnamed = path_of(descriptor_);
    temporary_ = make_temporary(target_, label_, [&](const char* name) {
      return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  // Some file systems report a full disk only when the file is closed.
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (temporary_.empty()) return;
  const std::lock_guard guard(temporaries().lock);
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporaries().unfinished.erase(std::exchange(temporary_, {}));
}

void output_file::abandon_all() {
  registry& all = temporaries();
  const std::lock_guard guard(all.lock);
  all.closed = true;
  for (const std::string& path : all.unfinished) unlink(path.c_str());
}

void output_file::fail() const { fail_to_write(label_); }

}  // namespace sumscope
