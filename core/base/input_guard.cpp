#include "base/input_guard.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sumscope {
namespace {

/// The device, the inode and, since a removed file's inode is soon used again, the time of birth.
using file_identity = std::array<std::uint64_t, 5>;

std::optional<file_identity> identify(int descriptor, const char* path, int flags) {
  struct statx found{};
  if (statx(descriptor, path, flags, STATX_TYPE | STATX_INO | STATX_BTIME, &found) != 0 ||
      !S_ISREG(found.stx_mode)) {
    return std::nullopt;
  }
  if ((found.stx_mask & STATX_BTIME) == 0) found.stx_btime = {};
  return file_identity{found.stx_dev_major, found.stx_dev_minor, found.stx_ino,
                       static_cast<std::uint64_t>(found.stx_btime.tv_sec), found.stx_btime.tv_nsec};
}

std::optional<file_identity> identify(const std::string& path) {
  return identify(AT_FDCWD, path.c_str(), 0);
}

struct files_in_use {
  std::mutex lock;
  std::set<file_identity> inputs;
  std::map<const void*, std::pair<file_identity, std::string>> outputs;
};

files_in_use& in_use() {
  static files_in_use all;
  return all;
}

[[noreturn]] void refuse_to_overwrite(const std::string& path) {
  throw error(quote(path) + " is an input, and would be overwritten");
}

void add_input(const std::optional<file_identity>& input) {
  if (!input) return;
  const std::lock_guard guard(in_use().lock);
  in_use().inputs.insert(*input);
  for (const auto& [writer, output] : in_use().outputs) {
    if (output.first == *input) refuse_to_overwrite(output.second);
  }
}

}  // namespace

void guard_input(int descriptor) { add_input(identify(descriptor, "", AT_EMPTY_PATH)); }

void guard_input(const std::string& path) { add_input(identify(path)); }

void unguard_input(const std::string& path) {
  const std::optional<file_identity> input = identify(path);
  const std::lock_guard guard(in_use().lock);
  if (input) in_use().inputs.erase(*input);
}

void claim_output(const void* writer, const std::string& path) {
  const std::optional<file_identity> output = identify(path);
  if (!output) return;
  const std::lock_guard guard(in_use().lock);
  if (in_use().inputs.contains(*output)) refuse_to_overwrite(path);
  in_use().outputs[writer] = {*output, path};
}

void release_output(const void* writer) {
  const std::lock_guard guard(in_use().lock);
  in_use().outputs.erase(writer);
}

}  // namespace sumscope
