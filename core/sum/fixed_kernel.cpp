#include "sum/fixed_kernel.hpp"

#include <bit>
#include <functional>
#include <memory>

#include "number/fixed_order.hpp"
#include "number/kernel_types.hpp"
#include "number/pieces.hpp"
#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sum/fixed_kernel.cpp"
#include <hwy/foreach_target.h>

#include "sum/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

template <class T, class Accumulator>
double sum_row(const void* data, std::uint64_t length) {
  constexpr std::size_t lanes = fixed_lanes(dtype_of<Accumulator>);
  constexpr std::size_t tile = fixed_tile_size(dtype_of<Accumulator>);
  const T* x = static_cast<const T*>(data);
  neighbour_tree<Accumulator> tiles;
  std::uint64_t first = 0;
  do {
    const std::size_t count = std::min<std::uint64_t>(tile, length - first);
    tiles.push(sum_in_lanes<lanes, Accumulator>(x + first, count, x + length), std::plus<>());
    first += tile;
  } while (first < length);
  return tiles.total(std::plus<>());
}

// to[i] = from[i] + x[i] + x[stride + i] + ... for `Rows` rows; a null `from` is −0.
template <std::size_t Rows, class Accumulator, class T>
HWY_NOINLINE void add_rows(Accumulator* to, const Accumulator* from, const T* x, std::size_t stride,
                           std::size_t count) {
  const hn::ScalableTag<Accumulator> d;
  constexpr std::size_t n = vector_lanes<Accumulator>;
  std::size_t i = 0;
  for (; i + n <= count; i += n) {
    auto sum = from == nullptr ? hn::SignBit(d) : hn::LoadU(d, from + i);
#pragma GCC unroll 8
    for (std::size_t row = 0; row < Rows; ++row) sum = hn::Add(sum, load(d, x + row * stride + i));
    hn::StoreU(sum, d, to + i);
  }
#pragma GCC unroll 1
  for (; i < count; ++i) {
    Accumulator sum = from == nullptr ? -Accumulator{0} : from[i];
#pragma GCC unroll 1
    for (std::size_t row = 0; row < Rows; ++row) sum += widen(x[row * stride + i]);
    to[i] = sum;
  }
}

template <class Accumulator, class T>
void chain_columns(Accumulator* sums, const T* x, std::size_t rows, std::size_t stride,
                   std::size_t count) {
  constexpr std::size_t group = 4;
  for (std::size_t row = 0; row < rows;) {
    const Accumulator* from = row == 0 ? nullptr : sums;
    if (rows - row >= group) {
      add_rows<group>(sums, from, x + row * stride, stride, count);
      row += group;
    } else {
      add_rows<1>(sums, from, x + row * stride, stride, count);
      row += 1;
    }
  }
}

// One tile of each of `width` columns, vectorised across the columns. `lanes` holds a row of
// `width` for each lane, and ends with the sums in its first row.
template <class Accumulator, class T>
void sum_column_tile(const T* x, std::size_t count, std::size_t stride, std::size_t width,
                     Accumulator* lanes) {
  constexpr std::size_t all_lanes = fixed_lanes(dtype_of<Accumulator>);
  const std::size_t used = std::min(count, all_lanes);
  const std::size_t longer = count % all_lanes;
  // Where the columns are all there are, neighbouring lanes are neighbours in memory too.
  for (std::size_t lane = 0; lane < used;) {
    const std::size_t run = width != stride ? 1 : (lane < longer ? longer : used) - lane;
    chain_columns(lanes + lane * width, x + lane * stride,
                  count / all_lanes + (lane < longer ? 1 : 0), all_lanes * stride, run * width);
    lane += run;
  }
  for (std::size_t half = std::bit_ceil(used) / 2; half != 0; half /= 2) {
    add_rows<1>(lanes, lanes, lanes + half * width, 0, std::min(half, used - half) * width);
  }
}

template <class T, class Accumulator>
void sum_columns(const void* data, std::uint64_t length, std::uint64_t stride, std::size_t width,
                 double* sums) {
  constexpr std::size_t tile = fixed_tile_size(dtype_of<Accumulator>);
  const std::uint64_t tiles = divide_up(length, tile);
  const std::size_t lanes = std::min<std::uint64_t>(length, fixed_lanes(dtype_of<Accumulator>));
  // The open subtrees are a stack of rows, and each tile is summed just above it.
  const auto scratch =
      std::make_unique_for_overwrite<Accumulator[]>((std::bit_width(tiles) + lanes) * width);
  Accumulator* top = scratch.get();
  const auto join = [&] {
    top -= width;
    add_rows<1>(top - width, top - width, top, 0, width);
  };
  for (std::uint64_t i = 0; i < tiles; ++i) {
    sum_column_tile(static_cast<const T*>(data) + i * tile * stride,
                    std::min<std::uint64_t>(tile, length - i * tile), stride, width, top);
    top += width;
    for (std::uint64_t carries = i; carries % 2 == 1; carries /= 2) join();
  }
  while (top > scratch.get() + width) join();
  std::copy_n(scratch.get(), width, sums);
}

}  // namespace

fixed_kernels select_fixed_kernels(dtype storage, dtype accumulator) {
  return with_kernel_types(storage, accumulator, []<class T, class Accumulator>(T, Accumulator) {
    return fixed_kernels{sum_row<T, Accumulator>, sum_columns<T, Accumulator>};
  });
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

fixed_kernels fixed_kernels_for(dtype storage, dtype accumulator, unsigned simd) {
  return SUMSCOPE_FOR_WIDTH(simd, select_fixed_kernels)(storage, accumulator);
}

}  // namespace sumscope
#endif
