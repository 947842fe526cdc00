#include "sum/matrix/kernels.hpp"

#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sum/matrix/kernels.cpp"
#include <hwy/foreach_target.h>

#include "sum/exponent_range-inl.hpp"
#include "sum/matrix/one_row-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

using doubles = hn::ScalableTag<double>;
using double_vector = hn::Vec<doubles>;
constexpr std::size_t double_lanes = vector_lanes<double>;

void row_squares(const double* a, std::size_t rows, std::size_t depth, double* squares) {
  const doubles d;
  for (std::size_t i = 0; i < rows; ++i, a += row_pitch<double>) {
    double_vector sums[] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    std::size_t k = 0;
    while (k + std::size(sums) * double_lanes <= depth) {
#pragma GCC unroll 4
      for (double_vector& sum : sums) {
        const double_vector x = hn::Load(d, a + k);
        sum = hn::MulAdd(x, x, sum);
        k += double_lanes;
      }
    }
    double total = hn::GetLane(hn::SumOfLanes(d, (sums[0] + sums[1]) + (sums[2] + sums[3])));
    for (; k < depth; ++k) total += a[k] * a[k];
    squares[i] += total;
  }
}

// Folds each column of a panel into its total. Eight chains hide the latency of `step`.
template <class Step>
HWY_INLINE void fold_columns(const double* b, std::size_t columns, std::size_t depth,
                             double* totals, Step step) {
  const doubles d;
  constexpr std::size_t chains = 8;
  for (std::size_t j = 0; j < columns; j += chains * double_lanes) {
    double_vector held[chains];
#pragma GCC unroll 8
    for (std::size_t c = 0; c < chains; ++c) held[c] = hn::LoadU(d, totals + j + c * double_lanes);
    for (const double* row = b + j; row != b + j + depth * strip_pitch<double>;
         row += strip_pitch<double>) {
#pragma GCC unroll 8
      for (std::size_t c = 0; c < chains; ++c)
        held[c] = step(held[c], hn::Load(d, row + c * double_lanes));
    }
#pragma GCC unroll 8
    for (std::size_t c = 0; c < chains; ++c) hn::StoreU(held[c], d, totals + j + c * double_lanes);
  }
}

void column_squares(const double* b, std::size_t columns, std::size_t depth, double* squares) {
  fold_columns(b, columns, depth, squares,
               [](double_vector sum, double_vector x) HWY_ATTR { return hn::MulAdd(x, x, sum); });
}

// Clearing the lowest bit that is set takes just that from a number, and from a power of two at
// least half.
void column_quanta(const double* b, std::size_t columns, std::size_t depth, double* quanta) {
  fold_columns(b, columns, depth, quanta, [](double_vector least, double_vector x) HWY_ATTR {
    const doubles d;
    const hn::RebindToUnsigned<doubles> du;
    const double_vector size = hn::Abs(x);
    const auto bits = hn::BitCast(du, size);
    const double_vector lowest = size - hn::BitCast(d, hn::And(bits, bits - hn::Set(du, 1)));
    return hn::IfThenElse(hn::Eq(size, hn::Zero(d)), least, hn::Min(least, lowest));
  });
}

template <class T>
double least_spacing_as(const matrix& b, std::size_t columns, std::size_t depth) {
  exponent_range<T> range;
  for (std::size_t k = 0; k < depth; ++k) {
    const T* const row = line_at(static_cast<const T*>(b.data), k, b.row_step);
    for (std::size_t j = 0; j < columns; j += strip_width)
      range.template include<strip_width>(row + j);
  }
  block_sum found{};
  range.report(found);
  return std::ldexp(1.0, format_of(b.type).quantum_exponent() + std::max(found.min_field, 1) - 1);
}

double least_spacing(const matrix& b, std::size_t columns, std::size_t depth) {
  return with_type_in<float>(b.type, []<class T>(T) { return &least_spacing_as<T>; })(b, columns,
                                                                                      depth);
}

// Adding 1.5·2^52 spacings rounds to a multiple of the spacing. That is taken at the interval's
// lower end: an upper end in the next binade rounds to the same only if it is very near its start.
std::uint64_t round_row(double* sums, std::size_t columns, double row_norm,
                        const double* column_norms, double slack, dtype type) {
  const doubles d;
  const format f = format_of(type);
  const auto power = [](int exponent) {
    return from_bits<double>(static_cast<std::uint64_t>(1023 + exponent) << 52);
  };
  const double_vector least_normal = hn::Set(d, power(1 - f.max_exponent()));
  const double_vector spacings = hn::Set(d, 1.5 * power(53 - f.precision));
  std::uint64_t decided = 0;
  for (std::size_t j = 0; j < columns; j += double_lanes) {
    const double_vector sum = hn::Load(d, sums + j);
    const double_vector size = hn::Abs(sum);
    const double_vector reach =
        hn::Set(d, slack) * hn::MulAdd(hn::Set(d, row_norm), hn::LoadU(d, column_norms + j), size);
    const double_vector lower = size - reach;
    const double_vector shift = hn::Max(hn::And(lower, hn::Inf(d)), least_normal) * spacings;
    const double_vector shifted = lower + shift;
    const double_vector rounded = shifted - shift;
    const auto alike =
        hn::And(hn::Eq(rounded, ((size + reach) + shift) - shift), hn::Ge(lower, hn::Zero(d)));
    hn::Store(hn::IfThenElse(alike, hn::CopySignToAbs(rounded, sum), sum), d, sums + j);
    std::uint8_t bits[8];
    hn::StoreMaskBits(d, alike, bits);
    decided |= std::uint64_t{bits[0]} << j;
  }
  return ~decided & ~std::uint64_t{0} >> (strip_width - columns);
}

template <class A>
constexpr product_kernels<A> kernels_in{pack<A>, unpack<A>, multiply_panels<tile_kind::chain, A>,
                                        chain_row<A>, chain_one<A>};

}  // namespace

const matrix_kernels& select_matrix_kernels() {
  static constexpr matrix_kernels kernels{
      kernels_in<float>,
      kernels_in<double>,
      {multiply_panels<tile_kind::add, double>, add_row,
       multiply_panels<tile_kind::add_split, double>, row_squares, column_squares, column_quanta,
       least_spacing, round_row}};
  return kernels;
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

const matrix_kernels& matrix_kernels_for(unsigned simd) {
  return SUMSCOPE_FOR_WIDTH(simd, select_matrix_kernels)();
}

}  // namespace sumscope
#endif
