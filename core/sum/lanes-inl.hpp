// `sum_in_lanes` of model/trees.hpp on vectors. The lanes are logical, so the bits are the same at
// every vector width. Compiled once for each target.
#if defined(SUMSCOPE_SUM_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SUMSCOPE_SUM_LANES_INL
#undef SUMSCOPE_SUM_LANES_INL
#else
#define SUMSCOPE_SUM_LANES_INL
#endif

#include <algorithm>

#include "sum/load-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {

/// Sets each of `Width` lanes to the chain of that column of `rows` rows.
template <std::size_t Width, class Accumulator, class T>
HWY_INLINE void chain_rows(const T* x, std::size_t rows, Accumulator* lanes) {
  const hn::ScalableTag<Accumulator> d;
  constexpr std::size_t n = vector_lanes<Accumulator>;
  // Eight accumulators hide the latency of an addition and leave registers for widening. A wider
  // row is walked in column strips.
  constexpr std::size_t vectors = std::min<std::size_t>(Width / n, 8);
  constexpr std::size_t strip = vectors * n;
  constexpr std::size_t strips = Width / strip;

#pragma GCC unroll 1
  for (std::size_t s = 0; s < strips; ++s) {
    hn::Vec<decltype(d)> sums[vectors];
#pragma GCC unroll 8
    for (auto& sum : sums) sum = hn::SignBit(d);
    for (std::size_t row = 0; row < rows; ++row) {
      const T* at = x + row * Width + s * strip;
      if constexpr (strips > 1) {
        // Strips stride through memory, so fetch the rows after these in the order of their
        // addresses.
        prefetch_ahead<strip * sizeof(T), 0>(x + rows * Width + (s * rows + row) * strip);
      }
      if constexpr (vectors == 1) sums[0] = hn::Add(sums[0], load(d, at));
#pragma GCC unroll 4
      for (std::size_t v = 0; v + 1 < vectors; v += 2) {
        hn::Vec<decltype(d)> first;
        hn::Vec<decltype(d)> second;
        load_pair(d, at + v * n, first, second);
        sums[v] = hn::Add(sums[v], first);
        sums[v + 1] = hn::Add(sums[v + 1], second);
      }
    }
    Accumulator* out = lanes + s * strip;
    if constexpr (vectors > 1 && pairs_interleave<T, Accumulator>) {
#pragma GCC unroll 4
      for (std::size_t v = 0; v < vectors; v += 2) {
        hn::StoreInterleaved2(sums[v], sums[v + 1], d, out + v * n);
      }
    } else {
#pragma GCC unroll 8
      for (std::size_t v = 0; v < vectors; ++v) hn::Store(sums[v], d, out + v * n);
    }
  }
}

template <std::size_t Width, class Accumulator>
HWY_INLINE Accumulator fold(Accumulator* lanes) {
  if constexpr (Width == 1) {
    return lanes[0];
  } else {
    constexpr std::size_t half = Width / 2;
    const hn::CappedTag<Accumulator, half> d;
    constexpr std::size_t n = hn::MaxLanes(d);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < half; i += n) {
      hn::Store(hn::Add(hn::Load(d, lanes + i), hn::Load(d, lanes + half + i)), d, lanes + i);
    }
    return fold<half>(lanes);
  }
}

/// `Width` is a power of two and at least one vector. Memory up to `end` may be read.
template <std::size_t Width, class Accumulator, class T>
HWY_INLINE Accumulator sum_in_lanes(const T* x, std::size_t count, const T* end) {
  const hn::ScalableTag<Accumulator> d;
  constexpr std::size_t n = vector_lanes<Accumulator>;
  HWY_ALIGN Accumulator lanes[Width];
  chain_rows<Width>(x, count / Width, lanes);

  const std::size_t rest = count % Width;
  const T* last_row = x + (count - rest);
#pragma GCC unroll 1
  for (std::size_t i = 0; i < rest; i += n) {
    const auto terms =
        rest - i >= n ? load(d, last_row + i) : load_first(d, last_row + i, rest - i, end);
    hn::Store(hn::Add(hn::Load(d, lanes + i), terms), d, lanes + i);
  }
  return fold<Width>(lanes);
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
