// The simulated device's global memory.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ptx/program.hpp"

namespace sumscope::ptx {

void fill_with_junk(std::span<std::byte> bytes);

/// Device addresses are not host addresses, so host code that follows one crashes as it would with
/// a real card. Each allocation has a stretch of addresses to itself that is never used again.
class global_memory {
 public:
  enum class owner { caller, module, pinned };

  /// Filled with junk, aligned to 256 bytes and no more. Zero if the host has no room. Pinned
  /// memory has a host address, which the device can use too.
  word allocate(std::size_t size, owner kind);
  /// False unless `address` starts a live allocation of that kind.
  bool release(word address, owner kind);
  void release_all();
  /// Bytes held by `owner::caller`.
  std::size_t used() const { return used_; }

  static bool is_device_address(word address) { return address >> 62 == 1; }

  /// Null unless the whole range lies in one live allocation.
  std::byte* find(word address, std::size_t size) const {
    const word index = index_of(address);
    if (index >= allocations_.size()) return find_pinned(address, size);
    return allocations_[index].find(address - start_of(index), size);
  }

  /// Where an address that `find` refused lies, in words.
  std::string describe(word address) const;

 private:
  struct free_bytes {
    void operator()(std::byte* bytes) const;
  };
  struct allocation {
    std::unique_ptr<std::byte, free_bytes> bytes;
    std::size_t size;
    owner kind;

    std::byte* find(word offset, std::size_t length) const {
      return offset < size && length <= size - offset ? bytes.get() + offset : nullptr;
    }
  };

  static constexpr int stretch_bits = 38;
  static constexpr word base = word{1} << 62;
  static word index_of(word address) { return (address - base) >> stretch_bits; }
  static word start_of(word index) {
    return base + (index << stretch_bits) + (word{1} << (stretch_bits - 1)) + 256;
  }
  std::byte* find_pinned(word address, std::size_t size) const;

  std::vector<allocation> allocations_;
  std::map<word, allocation> pinned_;
  std::size_t used_ = 0;
};

/// The inverse of `address_of`.
inline void* pointer_to(word address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline word address_of(const void* pointer) { return reinterpret_cast<word>(pointer); }

}  // namespace sumscope::ptx
