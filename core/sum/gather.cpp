#include "sum/gather.hpp"

#include <algorithm>
#include <memory>

#include "number/pieces.hpp"
#include "sum/prefetch.hpp"
#include "sum/transpose.hpp"

namespace sumscope {
namespace {

constexpr std::size_t line = cache_line;
constexpr std::uint64_t batch_bytes = std::uint64_t{64} << 20;

}  // namespace

void for_each_slice(const slices& x, std::uint64_t first, std::uint64_t last,
                    const std::function<void(std::uint64_t, values)>& use,
                    std::optional<std::uint64_t> offset) {
  const std::size_t size = size_of(x.all.type);
  const std::size_t lead = offset.value_or(0) * size % line;
  // An odd number of lines apart, so that the copies fall into different cache sets.
  const std::uint64_t pitch = (divide_up(lead + x.length * size, line) | 1) * line;
  const std::uint64_t batch =
      std::min(x.inner, std::clamp<std::uint64_t>(batch_bytes / pitch, 1, 4 * line / size));
  std::unique_ptr<std::byte[]> memory;

  for (std::uint64_t slice = first; slice < last;) {
    const values in_place = x.all.part(x.length == 0 ? 0 : x.start(slice), x.length);
    if (x.inner == 1 &&
        (!offset || reinterpret_cast<std::uintptr_t>(in_place.data) % line == lead)) {
      use(slice++, in_place);
      continue;
    }
    if (!memory) memory = std::make_unique_for_overwrite<std::byte[]>(batch * pitch + line);
    std::byte* copies =
        memory.get() + (line - reinterpret_cast<std::uintptr_t>(memory.get()) % line) % line + lead;
    const std::uint64_t columns = std::min({batch, last - slice, x.inner - slice % x.inner});
    if (x.inner == 1) {
      std::copy_n(static_cast<const std::byte*>(in_place.data), in_place.bytes(), copies);
    } else {
      transpose({in_place.data, size, x.length, columns, x.inner}, copies, pitch);
    }
    for (std::uint64_t i = 0; i < columns; ++i)
      use(slice++, {copies + i * pitch, x.all.type, x.length});
  }
}

}  // namespace sumscope
