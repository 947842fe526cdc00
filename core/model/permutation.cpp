#include "model/permutation.hpp"

#include <algorithm>
#include <numeric>

#include "base/philox.hpp"

namespace sumscope {
namespace {

// Streams far from those of the generators, so that equal seeds are unrelated.
constexpr std::uint64_t arrival_stream = 0xa771'7a10'0000'0000;
constexpr std::uint64_t shuffle_stream = 0x5b0f'f1e0'0000'0000;

// Fisher and Yates. std::shuffle's draws differ between standard libraries.
// Each place is drawn and fetched a batch before its swap, so that the cache misses overlap.
template <class T>
void permute(T* rows, std::uint64_t count, std::uint64_t width, std::uint64_t seed,
             std::uint64_t stream) {
  std::array<std::uint64_t, 64> places;
  for (std::uint64_t left = count; left > 1;) {
    const std::size_t batch = std::min<std::uint64_t>(places.size(), left - 1);
    for (std::size_t k = 0; k < batch; k += 2) {
      const auto words = philox(seed, (count - left + k) / 2, stream);
      for (const std::size_t half : {0, 1}) {
        places[k + half] =
            static_cast<std::uint64_t>(uint128{words[half]} * (left - k - half) >> 64);
        __builtin_prefetch(rows + places[k + half] * width, 1);
      }
    }
    for (std::size_t k = 0; k < batch; ++k) {
      T* row = rows + --left * width;
      T* other = rows + places[k] * width;
      if (width == 1) {
        std::swap(*row, *other);
      } else if (row != other) {
        std::swap_ranges(row, row + width, other);
      }
    }
  }
}

}  // namespace

std::vector<std::uint32_t> arrival_order(std::uint32_t count, std::uint64_t run) {
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  permute(order.data(), count, 1, run, arrival_stream);
  return order;
}

void shuffle_slices(void* data, const slices& layout, std::uint64_t seed) {
  with_type(layout.all.type, [&]<class T>(T) {
    for (std::uint64_t outer = 0; outer < layout.outer; ++outer) {
      T* block = static_cast<T*>(data) + outer * layout.length * layout.inner;
      permute(block, layout.length, layout.inner, seed, shuffle_stream);
    }
  });
}

}  // namespace sumscope
