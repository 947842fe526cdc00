// Sums down the columns of a matrix, a lane for each. Compiled once for each target.
#if defined(SUMSCOPE_SUM_COLUMNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SUMSCOPE_SUM_COLUMNS_INL
#undef SUMSCOPE_SUM_COLUMNS_INL
#else
#define SUMSCOPE_SUM_COLUMNS_INL
#endif

#include "sum/bounded-inl.hpp"
#include "sum/prefetch.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {

/// The rows taken at a time, so that the sums are seldom loaded and the CPU sees few streams.
constexpr std::size_t band_height = 8;

/// Whether plain doubles add up each of two vectors of columns exactly. They do if the band's
/// floats lie within 53 − 24 − 3 binades, and finding that out takes half the work of exact
/// additions.
template <class T>
HWY_INLINE bool adds_exactly([[maybe_unused]] const T* top, [[maybe_unused]] std::size_t stride) {
  if constexpr (sizeof(T) == 8 || HWY_TARGET == HWY_SCALAR) {
    return false;
  } else {
    const hn::ScalableTag<float> d;
    const hn::RebindToUnsigned<decltype(d)> du;
    auto greatest = hn::Zero(du);
    auto least = hn::Not(greatest);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < band_height; ++i) {
      const auto bits = hn::BitCast(du, load(d, top + i * stride));
      greatest = hn::Max(greatest, bits + bits);
      // Subtracting one sends zero to the top, out of the way.
      least = hn::Min(least, bits + bits - hn::Set(du, 1));
    }
    const hn::RebindToSigned<decltype(d)> di;
    const auto span = hn::BitCast(di, hn::ShiftRight<24>(greatest) - hn::ShiftRight<24>(least));
    return hn::AllFalse(di, hn::Gt(span, hn::Set(di, 26)));
  }
}

/// Fetches a cache line for each row of the band. The same columns of the next band would not do:
/// where the stride is a large power of two, all those lines fall into one set of the cache.
template <class T>
HWY_INLINE void fetch_ahead(const T* x, std::size_t column, std::size_t width, std::size_t stride) {
  if (stride <= width)
    return prefetch_far<band_height * cache_line, vector_bytes>(x + column * band_height);
  std::size_t ahead = column + 8 * cache_line / sizeof(T);
  if (ahead >= width) ahead += band_height * stride - width;
  const upcoming next{reinterpret_cast<std::uintptr_t>(x) + ahead * sizeof(T), stride * sizeof(T)};
#pragma GCC unroll 8
  for (std::size_t i = 0; i < band_height; ++i) next.fetch(i);
}

/// Takes two vectors of columns at a time, up to or just beyond `width`.
template <template <class> class Sum, class T>
HWY_NOINLINE void add_band(double* cells, std::size_t pitch, const T* x, std::size_t width,
                           std::size_t stride) {
  const hn::ScalableTag<double> d;
  constexpr std::size_t lanes = vector_lanes<double>;
  for (std::size_t column = 0; column < width; column += 2 * lanes) {
    const T* const top = x + column;
    if (column * sizeof(T) % cache_line == 0) fetch_ahead(x, column, width, stride);
    auto left = load_sum<Sum>(d, cells + column, pitch);
    auto right = load_sum<Sum>(d, cells + column + lanes, pitch);
    if (adds_exactly(top, stride)) [[likely]] {
      const auto total = [&](const T* at) HWY_ATTR {
        const auto term = [&](std::size_t i) HWY_ATTR { return load(d, at + i * stride); };
        return ((term(0) + term(1)) + (term(2) + term(3))) +
               ((term(4) + term(5)) + (term(6) + term(7)));
      };
      left.add(total(top));
      right.add(total(top + lanes));
    } else {
#pragma GCC unroll 1
      for (std::size_t i = 0; i < band_height; ++i) {
        left.add(load(d, top + i * stride));
        right.add(load(d, top + i * stride + lanes));
      }
    }
    store_sum(left, d, cells + column, pitch);
    store_sum(right, d, cells + column + lanes, pitch);
  }
}

template <template <class> class Sum, class T>
void add_rows_of(const keyed_table& table, const T* x, const T* end, std::size_t rows,
                 std::size_t width, std::size_t stride) {
  const hn::ScalableTag<double> d;
  constexpr std::size_t lanes = vector_lanes<double>;
  for (std::size_t row = 0; row < rows; row += band_height) {
    const T* const top = x + row * stride;
    const std::size_t count = std::min(band_height, rows - row);
    // Lanes beyond the width take what follows, if anything does, and are never used.
    std::size_t done = 0;
    if (count == band_height) {
      const bool has_room =
          static_cast<std::size_t>(end - top) >= (band_height - 1) * stride + width + 2 * lanes;
      done = has_room ? width : width - width % (2 * lanes);
      add_band<Sum>(table.cells, table.pitch, top, done, stride);
    }
    for (std::size_t column = done; column < width; column += lanes) {
      auto sum = load_sum<Sum>(d, table.cells + column, table.pitch);
      for (std::size_t i = 0; i < count; ++i)
        sum.add(load_first(d, top + i * stride + column, std::min(lanes, width - column), end));
      store_sum(sum, d, table.cells + column, table.pitch);
    }
  }
}

template <template <class> class Sum>
void add_rows(const keyed_table& table, values x, std::size_t rows, std::size_t width,
              std::size_t stride) {
  // A variance has no such kernel.
  if constexpr (Sum<double>::parts <= wide_sum<double>::parts) {
    with_type(x.type, [&]<class T>(T) {
      add_rows_of<Sum>(table, x.as<T>(), x.as<T>() + x.count, rows, width, stride);
    });
  }
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
