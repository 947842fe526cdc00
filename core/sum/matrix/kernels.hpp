// The vector code of matrix products.
//
// A product is taken in strips of `strip_width` columns and in steps along k. For each step the
// factors are copied into *panels* in the accumulator's type: the rows of `a`, `row_pitch` apart,
// and those of a strip of `b`, `strip_pitch` apart. A strip's sums lie as `b`'s panel does. Both
// pitches are odd numbers of cache lines, so that a column falls into all of the cache's sets.
#pragma once

#include "sum/matrix/product.hpp"
#include "sum/prefetch.hpp"

namespace sumscope {

template <class A>
inline constexpr std::size_t panel_depth = sizeof(A) == 4 ? 256 : 128;
template <class A>
inline constexpr std::size_t row_pitch = panel_depth<A> + cache_line / sizeof(A);
template <class A>
inline constexpr std::size_t strip_pitch = strip_width + cache_line / sizeof(A);

/// Two panels, and how much of them is filled.
template <class A>
struct panels {
  const A* a;
  const A* b;
  std::size_t rows;
  std::size_t columns;
  std::size_t depth;
};

/// One row of `a` times whole strips of `b` as they lie, in one pass: with a single row, copying
/// `b` would take as long as the product. One of `b`'s steps is 1.
template <class A>
struct row_product {
  const A* a;
  matrix b;
  std::size_t columns;
  std::size_t depth;
  A* sums;  ///< one for each column, which are added to
};

template <class A>
struct product_kernels {
  /// Copies a matrix of any type that A holds, to rows that lie `pitch` apart.
  void (*pack)(const matrix& from, std::size_t rows, std::size_t columns, A* to, std::size_t pitch);
  /// The reverse, with canonical NaNs. Floats are rounded. Doubles must already be numbers of the
  /// output's type, or beyond its range.
  void (*unpack)(const A* from, std::size_t pitch, std::size_t rows, std::size_t columns,
                 const matrix& to);
  /// Carries on each sum's chain of fused multiply-adds.
  void (*chain)(const panels<A>& of, A* sums);
  /// For a `b` whose default accumulator is A.
  void (*chain_row)(const row_product<A>& of);
  /// A single chain, from −0.
  double (*chain_one)(values x, values y);
};

/// Those that only `exact` needs. exact_strips.hpp says how it uses them.
struct proof_kernels {
  /// For factors whose products a double holds. It starts from nothing and adds to `sums` last.
  void (*add)(const panels<double>& of, double* sums);
  /// Also adds each column's squares to `squares`. Returns the most additions that a term passed.
  std::size_t (*add_row)(const row_product<double>& of, double* squares);
  /// Adds the high bits of each product to `high`, which must stay in its binade, and the rest to
  /// `low` as `add` does.
  void (*add_split)(const panels<double>& of, double* low, double* high);

  /// Adds the squares of each row of `a`'s panel.
  void (*row_squares)(const double* a, std::size_t rows, std::size_t depth, double* squares);
  /// The same for each column of `b`'s.
  void (*column_squares)(const double* b, std::size_t columns, std::size_t depth, double* squares);
  /// Lowers each of `quanta` to at most the lowest bit that is set in its column of `b`'s panel.
  void (*column_quanta)(const double* b, std::size_t columns, std::size_t depth, double* quanta);
  /// A power of two that divides all of a `b` whose rows are packed, whole strips, and not f64. It
  /// is coarser than their quanta, but takes one pass at the memory's speed.
  double (*least_spacing)(const matrix& b, std::size_t columns, std::size_t depth);

  /// Rounds to `type`, which is not f64, each of a row of sums if all within
  /// `slack`·(|sum| + row_norm·column_norm) of it round alike. Returns a bit for each of the
  /// others.
  std::uint64_t (*round_row)(double* sums, std::size_t columns, double row_norm,
                             const double* column_norms, double slack, dtype type);
};

struct matrix_kernels {
  product_kernels<float> floats;
  product_kernels<double> doubles;
  proof_kernels proofs;
};

const matrix_kernels& matrix_kernels_for(unsigned simd);

}  // namespace sumscope
