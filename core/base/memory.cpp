#include "base/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/number_text.hpp"

namespace sumscope {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// The number after the word `key` in one of the kernel's files, or at its start without a key.
std::optional<double> number_in(const std::string& path, std::string_view key = {}) {
  std::ifstream file(path);
  std::string word;
  while (word != key && file) file >> word;
  std::uint64_t number = 0;
  return file >> number ? std::optional(static_cast<double>(number)) : std::nullopt;
}

/// What a control group and those above it still allow. Cached files do not count as used, since
/// the kernel drops them to make room.
double left_in_group(const std::string& mount, std::string group, const char* limit_file,
                     std::string_view used_key) {
  double left = unlimited;
  for (group += '/'; !group.empty();) {
    group.erase(std::min(group.rfind('/'), group.size() - 1));
    const std::string folder = mount + group + '/';
    if (const std::optional<double> limit = number_in(folder + limit_file)) {
      left = std::min(left, *limit - number_in(folder + "memory.stat", used_key).value_or(0));
    }
  }
  return left;
}

double bytes_left() {
  double left = 1024 * number_in("/proc/meminfo", "MemAvailable:").value_or(unlimited);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    constexpr std::string_view version_1 = ":memory:";
    if (line.starts_with("0::")) {
      left = std::min(left, left_in_group("/sys/fs/cgroup", line.substr(3), "memory.max", "anon"));
    } else if (const std::size_t at = line.find(version_1); at != std::string::npos) {
      left =
          std::min(left, left_in_group("/sys/fs/cgroup/memory", line.substr(at + version_1.size()),
                                       "memory.limit_in_bytes", "total_rss"));
    }
  }
  return std::max(left, 0.0) + 1024 * number_in("/proc/meminfo", "SwapFree:").value_or(0);
}

}  // namespace

void require_memory(dtype type, std::uint64_t count) {
  // Below this, asking would take a noticeable share of the time that filling the buffer does.
  constexpr double min_bytes = 64 << 20;
  const double bytes = static_cast<double>(count) * static_cast<double>(size_of(type));
  if (bytes < min_bytes) return;
  if (const double left = bytes_left(); bytes > left) {
    throw error(fmt::format(
        "not enough memory for {} {} values: they take {:.2f} GB, and {:.2f} GB is free", count,
        name_of(type), bytes / 1e9, left / 1e9));
  }
}

}  // namespace sumscope
