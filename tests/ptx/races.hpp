// Finds conflicting accesses to a shared variable that nothing orders, whichever came first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace sumscope::ptx {

enum class access : std::uint8_t {
  read,
  write,
  rewrite,  ///< a write of the value already there: threads may all raise the same flag
  atomic_read,
  atomic_write,
};

/// Who accesses, and when. A block's clock ticks at each barrier and warp-wide instruction.
struct accessor {
  std::uint16_t thread;
  std::uint32_t now;
  std::uint32_t last_barrier;
  std::uint32_t last_warp_sync;
};

class race_detector {
 public:
  explicit race_detector(std::size_t bytes) : cells_((bytes >> shift_) + 1) {}

  /// Records an access, and returns a thread that it races with.
  std::optional<unsigned> record(std::size_t offset, std::size_t size, access kind, accessor by);

 private:
  /// The last thread to make one kind of access, and another, of a different warp if there was one.
  struct visit {
    std::uint32_t time = 0;
    std::uint16_t thread = 0;
    std::uint16_t other = 0;

    std::optional<unsigned> rival(accessor by) const;
    void add(accessor by);
  };
  struct cell {
    visit read, write, atomic;
  };

  /// A cell covers 2^shift_ bytes, and is split when a smaller access comes.
  int shift_ = 4;
  std::vector<cell> cells_;
};

}  // namespace sumscope::ptx
