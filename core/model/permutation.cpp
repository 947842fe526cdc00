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
template <class Swap>
void permute(std::uint64_t count, philox_sequence random, Swap swap) {
  for (std::uint64_t i = count; i > 1; --i) swap(i - 1, random.below(i));
}

}  // namespace

std::vector<std::uint32_t> arrival_order(std::uint32_t count, std::uint64_t run) {
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  permute(count, philox_sequence(run, arrival_stream),
          [&](std::uint64_t i, std::uint64_t j) { std::swap(order[i], order[j]); });
  return order;
}

void shuffle_slices(void* data, const slices& layout, std::uint64_t seed) {
  with_type(layout.all.type, [&]<class T>(T) {
    for (std::uint64_t outer = 0; outer < layout.outer; ++outer) {
      T* block = static_cast<T*>(data) + outer * layout.length * layout.inner;
      permute(layout.length, philox_sequence(seed, shuffle_stream),
              [&](std::uint64_t i, std::uint64_t j) {
                for (std::uint64_t k = 0; k < layout.inner; ++k) {
                  std::swap(block[i * layout.inner + k], block[j * layout.inner + k]);
                }
              });
    }
  });
}

}  // namespace sumscope
