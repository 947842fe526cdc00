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
#include "sum/prefetch.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {

/// Adds `rows` rows, `Width` apart, to `Vectors` vectors of sums, in the lane order of `load_pair`.
template <std::size_t Width, std::size_t Vectors, class D, class T>
HWY_INLINE void add_strip(D d, const T* x, std::size_t rows, hn::Vec<D>* strip) {
  hn::Vec<D> sums[Vectors];
#pragma GCC unroll 8
  for (std::size_t v = 0; v < Vectors; ++v) sums[v] = strip[v];
#pragma GCC unroll 1
  for (std::size_t row = 0; row < rows; ++row) {
    if constexpr (Vectors == 1) sums[0] = hn::Add(sums[0], load(d, x + row * Width));
#pragma GCC unroll 4
    for (std::size_t v = 0; v + 1 < Vectors; v += 2) {
      hn::Vec<D> first;
      hn::Vec<D> second;
      load_pair(d, x + row * Width + v * hn::Lanes(d), first, second);
      sums[v] = hn::Add(sums[v], first);
      sums[v + 1] = hn::Add(sums[v + 1], second);
    }
  }
#pragma GCC unroll 8
  for (std::size_t v = 0; v < Vectors; ++v) strip[v] = sums[v];
}

/// Sets each of `Width` lanes to the chain of that column of `rows` rows.
template <std::size_t Width, class Accumulator, class T>
HWY_INLINE void chain_rows(const T* x, std::size_t rows, Accumulator* lanes,
                           [[maybe_unused]] bool from_memory) {
  const hn::ScalableTag<Accumulator> d;
  constexpr std::size_t n = vector_lanes<Accumulator>;
  constexpr std::size_t vectors = Width / n;
  hn::Vec<decltype(d)> sums[vectors];
#pragma GCC unroll 16
  for (auto& sum : sums) sum = hn::SignBit(d);

  // Eight accumulators hide the latency of an addition and leave registers for widening.
  constexpr std::size_t strip = 8;
  if constexpr (vectors <= strip) {
    add_strip<Width, vectors>(d, x, rows, sums);
  } else {
    // A wider row is walked in column strips, 2 KiB at a time so that the hardware prefetcher sees
    // one stream. From memory on Zen 3 that matched Eigen's time, where whole tiles took 1.1 times
    // it.
    constexpr std::size_t pass = 2048 / (Width * sizeof(T));
    for (std::size_t row = 0; row < rows; row += pass) {
#pragma GCC unroll 1
      for (std::size_t v = 0; v < vectors; v += strip) {
        if (from_memory)
          prefetch_far<pass * strip * n * sizeof(T), vector_bytes>(x + row * Width + v * n * pass);
        add_strip<Width, strip>(d, x + row * Width + v * n, std::min(pass, rows - row), sums + v);
      }
    }
  }

  if constexpr (vectors > 1 && pairs_interleave<T, Accumulator>) {
#pragma GCC unroll 8
    for (std::size_t v = 0; v < vectors; v += 2) {
      hn::StoreInterleaved2(sums[v], sums[v + 1], d, lanes + v * n);
    }
  } else {
#pragma GCC unroll 16
    for (std::size_t v = 0; v < vectors; ++v) hn::Store(sums[v], d, lanes + v * n);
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
  chain_rows<Width>(x, count / Width, lanes, beyond_cache((end - x) * sizeof(T)));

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
