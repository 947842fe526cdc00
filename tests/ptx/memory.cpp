#include "ptx/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace sumscope::ptx {

void fill_with_junk(std::span<std::byte> bytes) {
  std::size_t done = 0;
  for (; bytes.size() - done >= sizeof junk; done += sizeof junk) {
    std::memcpy(&bytes[done], &junk, sizeof junk);
  }
  if (done < bytes.size()) std::memcpy(&bytes[done], &junk, bytes.size() - done);
}

void global_memory::free_bytes::operator()(std::byte* bytes) const { std::free(bytes); }

word global_memory::allocate(std::size_t size, owner kind) {
  if (size >> (stretch_bits - 2) != 0) return 0;
  auto* bytes = static_cast<std::byte*>(std::aligned_alloc(256, (size / 256 + 1) * 256));
  if (bytes == nullptr) return 0;
  fill_with_junk({bytes, size});
  allocation made{std::unique_ptr<std::byte, free_bytes>(bytes), size, kind};
  if (kind == owner::pinned) {
    return pinned_.emplace(address_of(bytes), std::move(made)).first->first;
  }
  if (kind == owner::caller) used_ += size;
  allocations_.push_back(std::move(made));
  return start_of(allocations_.size() - 1);
}

bool global_memory::release(word address, owner kind) {
  if (kind == owner::pinned) return pinned_.erase(address) == 1;
  const word index = index_of(address);
  if (index >= allocations_.size() || address != start_of(index)) return false;
  allocation& held = allocations_[index];
  if (!held.bytes || held.kind != kind) return false;
  if (kind == owner::caller) used_ -= held.size;
  held = {};
  return true;
}

void global_memory::release_all() {
  for (allocation& held : allocations_) held = {};
  pinned_.clear();
  used_ = 0;
}

std::byte* global_memory::find_pinned(word address, std::size_t size) const {
  auto found = pinned_.upper_bound(address);
  if (found == pinned_.begin()) return nullptr;
  --found;
  return found->second.find(address - found->first, size);
}

std::string global_memory::describe(word address) const {
  const word index = index_of(address);
  if (index >= allocations_.size())
    return fmt::format("{:#x}, which is not device memory", address);
  if (!allocations_[index].bytes) return "an address in a freed allocation";
  return fmt::format("offset {} of a global allocation of {} bytes",
                     static_cast<std::int64_t>(address - start_of(index)),
                     allocations_[index].size);
}

}  // namespace sumscope::ptx
