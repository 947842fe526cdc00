// Whether a file was next read or next written. Its time stamps and its bytes cannot tell a command
// that makes the same output again from one that opens the old output, and finds nothing to do.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <vector>

namespace sumscope {

enum class file_use : std::uint8_t {
  unseen,  ///< none, or none that the kernel reports: by another machine, or through a mapping
  read,
  written,  ///< or removed
};

/// Sees what any process on this machine does to some files, from its construction on.
class first_use_watch {
 public:
  /// Watches are shared with the user's other programs, and all the events must fit in one queue.
  static constexpr std::size_t max_files = 4096;

  explicit first_use_watch(const std::vector<std::filesystem::path>& files);
  ~first_use_watch();
  first_use_watch(const first_use_watch&) = delete;
  first_use_watch& operator=(const first_use_watch&) = delete;

  /// Takes in what has happened so far.
  void update();
  file_use use_of(const std::filesystem::path& file) const;

 private:
  int events_;
  std::map<std::filesystem::path, int> watches_;  // two names of one file have the same
  std::map<int, file_use> uses_;
};

}  // namespace sumscope
