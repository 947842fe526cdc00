// The innermost loops of a matrix product. A lane is an entry, so each entry's terms stay in order
// at every width. Compiled once for each target.
#if defined(SUMSCOPE_SUM_MATRIX_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SUMSCOPE_SUM_MATRIX_TILES_INL
#undef SUMSCOPE_SUM_MATRIX_TILES_INL
#else
#define SUMSCOPE_SUM_MATRIX_TILES_INL
#endif

#include <cmath>

#include "sum/matrix/pack-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {

/// a·b + c, rounded once. Where the CPU has no such instruction, `MulAdd` rounds twice.
template <class D, class V>
HWY_INLINE V fuse([[maybe_unused]] D d, V a, V b, V c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  HWY_ALIGN hn::TFromD<D> lanes[3][hn::MaxLanes(D())];
  hn::Store(a, d, lanes[0]);
  hn::Store(b, d, lanes[1]);
  hn::Store(c, d, lanes[2]);
  for (std::size_t i = 0; i < hn::Lanes(d); ++i)
    lanes[2][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::Load(d, lanes[2]);
#endif
}

/// What a tile does with each product.
enum class tile_kind : std::uint8_t { chain, add, add_split };

/// A tile is two vectors wide, and its sums fill three quarters of the registers.
constexpr std::size_t tile_rows(tile_kind kind) {
  const std::size_t rows = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 12 : HWY_NATIVE_FMA ? 6 : 3;
  return kind == tile_kind::add_split ? rows / 3 : rows;
}

template <tile_kind Kind, std::size_t Rows, class A>
HWY_NOINLINE void multiply_tile(const A* a, const A* b, std::size_t depth, A* sums, A* high) {
  const hn::ScalableTag<A> d;
  using vector = hn::Vec<decltype(d)>;
  constexpr std::size_t lanes = vector_lanes<A>;
  constexpr bool split = Kind == tile_kind::add_split;
  const auto place = [](std::size_t i) { return i / 2 * strip_pitch<A> + i % 2 * lanes; };
  vector held[2 * Rows];
  [[maybe_unused]] vector upper[2 * Rows];
#pragma GCC unroll 24
  for (std::size_t i = 0; i < 2 * Rows; ++i) {
    held[i] = Kind == tile_kind::chain ? hn::Load(d, sums + place(i)) : hn::SignBit(d);
    if constexpr (split) upper[i] = hn::Load(d, high + place(i));
    // The next tile's.
    if (i % 2 == 0) __builtin_prefetch(sums + place(i + 2 * Rows));
  }
#pragma GCC unroll 2
  for (std::size_t k = 0; k < depth; ++k, b += strip_pitch<A>) {
    const vector right[] = {hn::Load(d, b), hn::Load(d, b + lanes)};
#pragma GCC unroll 24
    for (std::size_t i = 0; i < 2 * Rows; ++i) {
      const vector left = hn::Set(d, a[i / 2 * row_pitch<A> + k]);
      if constexpr (split) {
        const vector raised = fuse(d, left, right[i % 2], upper[i]);
        const vector taken = raised - upper[i];
        held[i] = held[i] + (HWY_NATIVE_FMA ? hn::MulSub(left, right[i % 2], taken)
                                            : fuse(d, left, right[i % 2], hn::Neg(taken)));
        upper[i] = raised;
      } else if constexpr (Kind == tile_kind::add) {
        held[i] = hn::MulAdd(left, right[i % 2], held[i]);
      } else {
        held[i] = fuse(d, left, right[i % 2], held[i]);
      }
    }
  }
#pragma GCC unroll 24
  for (std::size_t i = 0; i < 2 * Rows; ++i) {
    if constexpr (Kind != tile_kind::chain) held[i] = held[i] + hn::Load(d, sums + place(i));
    hn::Store(held[i], d, sums + place(i));
    if constexpr (split) hn::Store(upper[i], d, high + place(i));
  }
}

// Down one column of tiles. Halving the last ones keeps the kinds of tile few.
template <tile_kind Kind, std::size_t Rows, class A>
HWY_INLINE void multiply_tiles(const panels<A>& of, std::size_t row, std::size_t column, A* sums,
                               A* high) {
  for (; row + Rows <= of.rows; row += Rows) {
    const std::size_t at = row * strip_pitch<A> + column;
    multiply_tile<Kind, Rows>(of.a + row * row_pitch<A>, of.b + column, of.depth, sums + at,
                              high + at);
  }
  if constexpr (Rows > 1)
    multiply_tiles<Kind, std::bit_floor(Rows - 1)>(of, row, column, sums, high);
}

template <tile_kind Kind, class A>
void multiply_panels(const panels<A>& of, A* sums, A* high) {
  for (std::size_t column = 0; column < of.columns; column += 2 * vector_lanes<A>)
    multiply_tiles<Kind, tile_rows(Kind)>(of, 0, column, sums, high);
}

template <tile_kind Kind, class A>
void multiply_panels(const panels<A>& of, A* sums) {
  multiply_panels<Kind>(of, sums, sums);
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
