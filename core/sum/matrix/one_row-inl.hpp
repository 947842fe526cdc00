// One row times a matrix, which is read once and where it lies. Compiled once for each target.
#if defined(SUMSCOPE_SUM_MATRIX_ONE_ROW_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SUMSCOPE_SUM_MATRIX_ONE_ROW_INL
#undef SUMSCOPE_SUM_MATRIX_ONE_ROW_INL
#else
#define SUMSCOPE_SUM_MATRIX_ONE_ROW_INL
#endif

#include "sum/matrix/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {

/// Rows of `b` that are read side by side, which the CPU fetches as so many streams.
constexpr std::size_t streams = HWY_NATIVE_FMA ? 8 : 2;

// Takes `Rows` rows of a `b` whose rows are packed. With `squares`, the order is free.
template <std::size_t Rows, bool Squares, class A, class T>
HWY_INLINE void pass_rows(const row_product<A>& of, std::size_t k, const T* b, A* squares) {
  const hn::ScalableTag<A> d;
  const T* rows[Rows];
  hn::Vec<decltype(d)> left[Rows];
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
    rows[r] = line_at(b, k + r, of.b.row_step);
    left[r] = hn::Set(d, of.a[k + r]);
  }
  A* const sums = of.sums;
  for (std::size_t j = 0, end = of.columns; j < end; j += vector_lanes<A>) {
    auto sum = Squares ? hn::SignBit(d) : hn::Load(d, sums + j);
    [[maybe_unused]] auto square = Squares ? hn::LoadU(d, squares + j) : sum;
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) {
      const auto right = load(d, rows[r] + j);
      sum = Squares ? hn::MulAdd(left[r], right, sum) : fuse(d, left[r], right, sum);
      if constexpr (Squares) square = hn::MulAdd(right, right, square);
    }
    hn::Store(Squares ? sum + hn::Load(d, sums + j) : sum, d, sums + j);
    if constexpr (Squares) hn::StoreU(square, d, squares + j);
  }
}

template <bool Squares, class A, class T>
HWY_INLINE void pass_all_rows(const row_product<A>& of, const T* b, A* squares) {
  std::size_t k = 0;
  for (; k + streams <= of.depth; k += streams) pass_rows<streams, Squares>(of, k, b, squares);
  for (; k < of.depth; ++k) pass_rows<1, Squares>(of, k, b, squares);
}

// Where the columns are packed, a chain's order takes transposes in registers.
template <class A, class T>
void chain_row_as(const row_product<A>& of) {
  const T* const b = static_cast<const T*>(of.b.data);
  if (of.b.column_step == 1) return pass_all_rows<false, A>(of, b, nullptr);
  const hn::ScalableTag<A> d;
  constexpr std::size_t side = block_lanes<A>;
  const std::ptrdiff_t step = of.b.column_step;
  const std::size_t whole = of.depth - of.depth % side;
  // One vector of chains keeps up with memory on Zen 3, and two read too many lines at once.
  for (std::size_t j = 0; j < of.columns; j += vector_lanes<A>) {
    const T* const lines = line_at(b, j, step);
    auto sums = hn::Load(d, of.sums + j);
    for (std::size_t k = 0; k < whole; k += side) {
      hn::Vec<decltype(d)> right[side];
      load_transposed(d, lines + k, step, right);
#pragma GCC unroll 4
      for (std::size_t r = 0; r < side; ++r)
        sums = fuse(d, hn::Set(d, of.a[k + r]), right[r], sums);
    }
    hn::Store(sums, d, of.sums + j);
  }
  for (std::size_t j = 0; j < of.columns; ++j) {
    for (std::size_t k = whole; k < of.depth; ++k)
      of.sums[j] = std::fma(of.a[k], A{read_widened(line_at(b, j, step) + k)}, of.sums[j]);
  }
}

template <class A>
void chain_row(const row_product<A>& of) {
  if constexpr (sizeof(A) == 8) {
    chain_row_as<A, A>(of);
  } else {
    with_type_in<A>(of.b.type, []<class T>(T) { return &chain_row_as<A, T>; })(of);
  }
}

template <class A, class T>
double chain_one_as(values x, values y) {
  A sum = -A{0};
  for (std::uint64_t k = 0; k < x.count; ++k)
    sum = std::fma(A{widen(x.as<T>()[k])}, A{widen(y.as<T>()[k])}, sum);
  return convert<double>(sum);
}

template <class A>
double chain_one(values x, values y) {
  return with_type_in<A>(x.type, []<class T>(T) { return &chain_one_as<A, T>; })(x, y);
}

template <class T>
std::size_t add_row_as(const row_product<double>& of, double* squares) {
  const T* const b = static_cast<const T*>(of.b.data);
  if (of.b.column_step == 1) {
    pass_all_rows<true>(of, b, squares);
    return 2 * streams + of.depth / streams;
  }
  const hn::ScalableTag<double> d;
  constexpr std::size_t lanes = vector_lanes<double>;
  constexpr std::size_t together = 4;
  const std::size_t whole = of.depth - of.depth % lanes;
  for (std::size_t j = 0; j < of.columns; j += together) {
    const T* lines[together];
    hn::Vec<decltype(d)> sum[together];
    hn::Vec<decltype(d)> square[together];
#pragma GCC unroll 4
    for (std::size_t c = 0; c < together; ++c) {
      lines[c] = line_at(b, j + c, of.b.column_step);
      sum[c] = square[c] = hn::SignBit(d);
    }
#pragma GCC unroll 2
    for (std::size_t k = 0; k < whole; k += lanes) {
      const auto left = hn::Load(d, of.a + k);
#pragma GCC unroll 4
      for (std::size_t c = 0; c < together; ++c) {
        const auto right = load(d, lines[c] + k);
        sum[c] = hn::MulAdd(left, right, sum[c]);
        square[c] = hn::MulAdd(right, right, square[c]);
      }
    }
#pragma GCC unroll 4
    for (std::size_t c = 0; c < together; ++c) {
      double total = hn::GetLane(hn::SumOfLanes(d, sum[c]));
      squares[j + c] += hn::GetLane(hn::SumOfLanes(d, square[c]));
      for (std::size_t k = whole; k < of.depth; ++k) {
        const double right = read_widened(lines[c] + k);
        total += of.a[k] * right;
        squares[j + c] += right * right;
      }
      of.sums[j + c] += total;
    }
  }
  return 2 * lanes + of.depth / lanes;
}

inline std::size_t add_row(const row_product<double>& of, double* squares) {
  return with_type_in<float>(of.b.type, []<class T>(T) { return &add_row_as<T>; })(of, squares);
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
