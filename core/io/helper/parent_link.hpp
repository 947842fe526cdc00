// A helper's side of helper/process.hpp. It needs no library of sumscope's.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <span>
#include <string>
#include <system_error>

#include "io/limits.hpp"

namespace sumscope::io {

/// The socket that is the helper's standard input. The process ends when the parent hangs up.
class parent_link {
 public:
  /// Also readies the process for a library that may crash.
  parent_link();

  /// The next message without its length. The process ends if none comes in so many milliseconds,
  /// unless that is negative.
  std::string receive(int patience = -1);
  /// Sends `out`, and empties it.
  void flush();

  std::string out;
  std::array<int, 2> passed{-1, -1};  ///< the descriptors that came last
};

class mapping {
 public:
  mapping(int source, std::uint64_t offset, std::uint64_t size, int protection, int sharing)
      : skipped_(offset % static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE))),
        length_(skipped_ + size),
        start_(mmap(nullptr, length_, protection, sharing, source,
                    static_cast<off_t>(offset - skipped_))) {
    if (start_ == MAP_FAILED)
      throw error("cannot map it: " + std::generic_category().message(errno));
  }
  ~mapping() { munmap(start_, length_); }
  mapping(const mapping&) = delete;
  mapping& operator=(const mapping&) = delete;

  std::span<char> bytes() const {
    return {static_cast<char*>(start_) + skipped_, length_ - skipped_};
  }

  /// Keeps a large file from adding up in memory.
  void note_read(std::uint64_t bytes) {
    // A fault maps the pages around it too.
    read_ += bytes + (64 << 10);
    if (read_ < 16 * limits::mebibyte) return;
    madvise(start_, length_, MADV_DONTNEED);
    read_ = 0;
  }

 private:
  std::uint64_t skipped_;
  std::uint64_t length_;
  void* start_;
  std::uint64_t read_ = 0;
};

}  // namespace sumscope::io
