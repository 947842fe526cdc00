#include "base/array_buffer.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstdlib>
#include <limits>

#include "base/error.hpp"
#include "base/memory.hpp"
#include "base/number_text.hpp"

namespace sumscope {
namespace {

constexpr std::size_t huge_page = std::size_t{1} << 21;

}  // namespace

void array_buffer::release::operator()(void* memory) const { std::free(memory); }

array_buffer::array_buffer(dtype type, std::uint64_t count, std::uint64_t offset)
    : type_(type), count_(count) {
  require_memory(type, count);
  const std::size_t lead = offset * size_of(type) % alignment;
  const std::size_t bytes = lead + count * size_of(type);
  // Huge pages make the first touch of a large buffer several times cheaper.
  const bool large = bytes >= 2 * huge_page;
  void* memory = nullptr;
  if (count > std::numeric_limits<std::size_t>::max() / 16 ||
      posix_memalign(&memory, large ? huge_page : alignment, bytes == 0 ? 1 : bytes) != 0) {
    throw error(fmt::format("not enough memory for {} {} values", count, name_of(type)));
  }
  memory_.reset(memory);
#ifdef MADV_HUGEPAGE
  if (large) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  data_ = static_cast<std::byte*>(memory) + lead;
}

array_buffer array_buffer::copy_of(values x, std::uint64_t offset) {
  array_buffer copy(x.type, x.count, offset);
  if (x.count != 0) std::memcpy(copy.data(), x.data, x.bytes());
  return copy;
}

}  // namespace sumscope
