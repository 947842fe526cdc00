#pragma once

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <memory>

namespace sumscope {

/// Uninitialised doubles that start a cache line. Many of them get huge pages where the system
/// allows, since access at random otherwise waits mostly for the translation of addresses.
class table_memory {
 public:
  /// Nothing is kept of what it held.
  double* reserve(std::size_t count) {
    if (count <= count_) return data_;
    constexpr std::size_t huge_page = 2 << 20;
    const std::size_t unit = count * sizeof(double) >= huge_page ? huge_page : 64;
    const std::size_t bytes = (count * sizeof(double) + unit - 1) / unit * unit;
    std::size_t room = bytes + unit;
    memory_ = std::make_unique_for_overwrite<std::byte[]>(room);
    void* start = memory_.get();
    data_ = static_cast<double*>(std::align(unit, bytes, start, room));
    count_ = count;
#ifdef __linux__
    if (unit == huge_page) madvise(data_, bytes, MADV_HUGEPAGE);
#endif
    return data_;
  }

 private:
  std::unique_ptr<std::byte[]> memory_;
  double* data_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace sumscope
