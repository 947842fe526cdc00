// Copying matrices to and from panels. Compiled once for each target.
#if defined(SUMSCOPE_SUM_MATRIX_PACK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SUMSCOPE_SUM_MATRIX_PACK_INL
#undef SUMSCOPE_SUM_MATRIX_PACK_INL
#else
#define SUMSCOPE_SUM_MATRIX_PACK_INL
#endif

#include <algorithm>
#include <cmath>

#include "sum/load-inl.hpp"
#include "sum/matrix/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {

template <class T>
HWY_INLINE const T* line_at(const T* x, std::size_t line, std::ptrdiff_t step) {
  return x + static_cast<std::ptrdiff_t>(line) * step;
}

/// Weights that are mapped from a file need not be aligned to their size.
template <class T>
HWY_INLINE auto read_widened(const T* x) {
  T value;
  std::memcpy(&value, static_cast<const void*>(x), sizeof value);
  return widen(value);
}

/// The lanes in 16 bytes, within which shuffles are cheap.
template <class A>
constexpr std::size_t block_lanes = std::min(vector_lanes<A>, 16 / sizeof(A));

// Each block of 16 bytes comes from a line of its own. Loading them so takes no shuffle.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_blocks(D d, const T* x, [[maybe_unused]] std::ptrdiff_t step) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (hn::MaxLanes(D()) > block_lanes<hn::TFromD<D>>) {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, line_at(x, hn::Lanes(half), step), step),
                       load_blocks(half, x, step));
  }
#endif
  if constexpr (hn::MaxLanes(D()) == block_lanes<hn::TFromD<D>>) return load(d, x);
}

/// Sets lane l of out[i] to element i of line l, for i below `block_lanes`.
template <class D, class T>
HWY_INLINE void load_transposed(D d, const T* x, std::ptrdiff_t step, hn::Vec<D>* out) {
  constexpr std::size_t side = block_lanes<hn::TFromD<D>>;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < side; ++i) out[i] = load_blocks(d, line_at(x, i, step), step);
#if HWY_TARGET != HWY_SCALAR
  // Interleaving the first half of the vectors with the second, log2(side) times, transposes.
#pragma GCC unroll 2
  for (std::size_t done = 1; done < side; done *= 2) {
    hn::Vec<D> old[side];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < side; ++i) old[i] = out[i];
#pragma GCC unroll 2
    for (std::size_t i = 0; i < side / 2; ++i) {
      out[2 * i] = hn::InterleaveLower(d, old[i], old[i + side / 2]);
      out[2 * i + 1] = hn::InterleaveUpper(d, old[i], old[i + side / 2]);
    }
  }
#endif
}

template <class A, class T>
void pack_as(const matrix& from, std::size_t rows, std::size_t columns, A* to, std::size_t pitch) {
  const hn::ScalableTag<A> d;
  constexpr std::size_t lanes = vector_lanes<A>;
  constexpr std::size_t per_line = cache_line / sizeof(T);
  const T* const x = static_cast<const T*>(from.data);
  const std::ptrdiff_t down = from.row_step;
  const std::ptrdiff_t across = from.column_step;
  // Vectors take the entries above `done_rows` and before `done_columns`.
  std::size_t done_rows = 0;
  const std::size_t done_columns = columns - columns % lanes;
  if (across == 1) {
    // The CPU does not foresee short rows that lie far apart.
    const std::size_t ahead = std::max<std::size_t>(64 * per_line / (columns + 1), 1);
    for (; done_rows < rows; ++done_rows) {
      const T* const row = line_at(x, done_rows, down);
      A* const out = to + done_rows * pitch;
      for (std::size_t j = 0; done_rows + ahead < rows && j < columns + per_line; j += per_line)
        __builtin_prefetch(line_at(row, ahead, down) + std::min(j, columns - 1), 0, 2);
#pragma GCC unroll 4
      for (std::size_t j = 0; j < done_columns; j += lanes)
        hn::StoreU(load(d, row + j), d, out + j);
    }
  } else if (down == 1) {
    constexpr std::size_t side = block_lanes<A>;
    done_rows = rows - rows % side;
    for (std::size_t j = 0; j < done_columns; j += lanes) {
      const T* const lines = line_at(x, j, across);
      const T* const next = line_at(lines, j + 2 * lanes <= columns ? lanes : 0, across);
      for (std::size_t i = 0; i < done_rows; i += side) {
        if (i % per_line == 0) {
#pragma GCC unroll 16
          for (std::size_t l = 0; l < lanes; ++l)
            __builtin_prefetch(line_at(next, l, across) + i, 0, 2);
        }
        hn::Vec<decltype(d)> turned[side];
        load_transposed(d, lines + i, across, turned);
#pragma GCC unroll 4
        for (std::size_t r = 0; r < side; ++r) hn::StoreU(turned[r], d, to + (i + r) * pitch + j);
      }
    }
  }
  for (std::size_t i = done_columns == columns ? done_rows : 0; i < rows; ++i) {
    for (std::size_t j = i < done_rows ? done_columns : 0; j < columns; ++j)
      to[i * pitch + j] = read_widened(line_at(line_at(x, i, down), j, across));
  }
}

/// Calls `use` with a zero of the type, which A holds.
template <class A, class Use>
HWY_INLINE auto with_type_in(dtype type, Use use) {
  if constexpr (sizeof(A) == 8) {
    if (type == dtype::f64) return use(double{});
  }
  return type == dtype::f32 ? use(float{}) : type == dtype::f16 ? use(f16{}) : use(bf16{});
}

template <class A>
void pack(const matrix& from, std::size_t rows, std::size_t columns, A* to, std::size_t pitch) {
  with_type_in<A>(from.type, []<class T>(T) { return &pack_as<A, T>; })(from, rows, columns, to,
                                                                        pitch);
}

/// Highway's emulation of the conversion to f16 does not round.
template <class T>
constexpr bool stores_vectors =
    !std::is_same_v<T, f16> || (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_SSE4);

/// Rounds to nearest even. NaNs must be canonical.
template <class D, class T>
HWY_INLINE void store(hn::Vec<D> v, D d, T* to) {
  using A = hn::TFromD<D>;
  if constexpr (std::is_same_v<A, T>) {
    hn::StoreU(v, d, to);
  } else if constexpr (sizeof(A) == 8) {
    const hn::Rebind<float, D> floats;
    store(hn::DemoteTo(floats, v), floats, to);
  } else {
    const hn::Rebind<std::uint16_t, D> halves;
    auto* const out = reinterpret_cast<std::uint16_t*>(to);
    if constexpr (std::is_same_v<T, f16>) {
      hn::StoreU(hn::BitCast(halves, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), v)), halves,
                 out);
    } else {
      const hn::RebindToUnsigned<D> du;
      const auto bits = hn::BitCast(du, v);
      const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(du, 1));
      const auto kept = hn::ShiftRight<16>(hn::Add(hn::Add(bits, odd), hn::Set(du, 0x7fff)));
      hn::StoreU(hn::DemoteTo(halves, hn::BitCast(hn::RebindToSigned<D>(), kept)), halves, out);
    }
  }
}

template <class A, class T>
void unpack_as(const A* from, std::size_t pitch, std::size_t rows, std::size_t columns,
               const matrix& to) {
  const hn::ScalableTag<A> d;
  constexpr std::size_t lanes = vector_lanes<A>;
  constexpr A nan = std::numeric_limits<A>::quiet_NaN();
  const std::ptrdiff_t across = to.column_step;
  for (std::size_t i = 0; i < rows; ++i, from += pitch) {
    T* const out = const_cast<T*>(line_at(static_cast<const T*>(to.data), i, to.row_step));
    std::size_t j = 0;
    // Highway's scalar conversion to f32 saturates.
    if constexpr (sizeof(T) <= sizeof(A) && stores_vectors<T> && lanes > 1) {
      for (; across == 1 && j + lanes <= columns; j += lanes) {
        const auto v = hn::LoadU(d, from + j);
        store(hn::IfThenElse(hn::Eq(v, v), v, hn::Set(d, nan)), d, out + j);
      }
    }
    for (; j < columns; ++j) {
      T& entry = out[static_cast<std::ptrdiff_t>(j) * across];
      if constexpr (sizeof(T) == 2) {
        entry = convert<T>(from[j]);
      } else {
        entry = static_cast<T>(std::isnan(from[j]) ? nan : from[j]);
      }
    }
  }
}

template <class A>
void unpack(const A* from, std::size_t pitch, std::size_t rows, std::size_t columns,
            const matrix& to) {
  with_type(to.type, []<class T>(T) { return &unpack_as<A, T>; })(from, pitch, rows, columns, to);
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
