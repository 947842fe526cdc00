// A lane adds its column in one double, or in two for f64, and checks that no addition rounded. A
// column that fails the check, or that is not finite, is summed again in a long accumulator.
#include "mpi/column_kernel.hpp"

#include <cstring>

#include "number/long_accumulator.hpp"
#include "sum/environment.hpp"
#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mpi/column_kernel.cpp"
#include <hwy/foreach_target.h>

#include "sum/load-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

using doubles = hn::ScalableTag<double>;
using lane_sums = hn::Vec<doubles>;
using lane_mask = hn::Mask<doubles>;

/// Adds x to `sum`, and clears `exact` where that rounded or was not finite. Subtracting the larger
/// operand from a rounded sum is exact, so it cannot give back the other.
HWY_INLINE void add_checked(lane_sums& sum, lane_sums x, lane_mask& exact) {
  const lane_sums next = hn::Add(sum, x);
  exact = hn::And(exact, hn::And(hn::Eq(hn::Sub(next, sum), x), hn::Eq(hn::Sub(next, x), sum)));
  sum = next;
}

/// Where `exact` stays set this is the true sum, which for f64 is already rounded once.
template <class T>
HWY_INLINE lane_sums add_rows(const T* x, std::size_t rows, std::size_t width, lane_mask& exact) {
  const doubles d;
  lane_sums high = load(d, x);
  exact = hn::Eq(high, high);
  if constexpr (sizeof(T) < 8) {
    for (std::size_t row = 1; row < rows; ++row) add_checked(high, load(d, x + row * width), exact);
    return high;
  } else {
    lane_sums low = hn::Zero(d);
    for (std::size_t row = 1; row < rows; ++row) {
      const lane_sums term = load(d, x + row * width);
      const lane_sums next = hn::Add(high, term);
      const lane_sums taken = hn::Sub(next, high);
      add_checked(low, hn::Add(hn::Sub(high, hn::Sub(next, taken)), hn::Sub(term, taken)), exact);
      high = next;
    }
    // Adding a low part of +0 would lose the sign of −0.
    return hn::IfThenElse(hn::Eq(low, hn::Zero(d)), high, hn::Add(high, low));
  }
}

/// Going through float would round a 16-bit result twice. Instead the magnitude is added to the
/// power of two whose spacing is that of the result, which leaves the significand in the low bits.
template <class Result>
HWY_INLINE void store_narrow(lane_sums sums, Result* out) {
  constexpr format f = format_of(dtype_of<Result>);
  constexpr format wide = format_of(dtype::f64);
  constexpr int extra_bits = wide.precision - f.precision;
  constexpr std::uint64_t min_normal =
      (wide.max_exponent() + 1 - f.max_exponent()) * wide.implicit_bit();
  constexpr std::uint64_t overflow =
      (wide.max_exponent() + 1 + f.max_exponent()) * wide.implicit_bit();
  const doubles d;
  const hn::RebindToUnsigned<doubles> du;
  const lane_sums size = hn::Min(hn::Abs(sums), hn::BitCast(d, hn::Set(du, overflow)));
  const auto binade =
      hn::And(hn::BitCast(du, hn::Max(size, hn::BitCast(d, hn::Set(du, min_normal)))),
              hn::Set(du, wide.infinity()));
  const auto anchor = hn::Add(binade, hn::Set(du, extra_bits * wide.implicit_bit()));
  const auto significand = hn::Sub(hn::BitCast(du, hn::Add(size, hn::BitCast(d, anchor))), anchor);
  const auto field = hn::ShiftRight<extra_bits>(hn::Sub(binade, hn::Set(du, min_normal)));
  const auto sign =
      hn::And(hn::ShiftRight<64 - f.width()>(hn::BitCast(du, sums)), hn::Set(du, f.sign_bit()));
  const hn::Rebind<bits_type<Result>, doubles> narrow;
  bits_type<Result> bits[vector_lanes<double>];
  hn::StoreU(hn::TruncateTo(narrow, hn::Or(sign, hn::Add(field, significand))), narrow, bits);
  std::memcpy(out, bits, sizeof bits);
}

template <class T, class Result>
HWY_NOINLINE Result long_sum(const T* x, std::size_t rows, std::size_t width,
                             long_accumulator& total) {
  total.clear();
  for (std::size_t row = 0; row < rows; ++row) total.add(x[row * width]);
  return from_bits<Result>(total.round(dtype_of<Result>));
}

template <class T, class Result>
void sum_as(const T* x, std::size_t rows, std::size_t width, Result* sums) {
  const doubles d;
  constexpr std::size_t lanes = vector_lanes<double>;
  long_accumulator total;
  std::size_t i = 0;
  for (; i + lanes <= width; i += lanes) {
    lane_mask exact;
    const lane_sums found = add_rows(x + i, rows, width, exact);
    if constexpr (sizeof(Result) == 8) {
      hn::StoreU(found, d, sums + i);
    } else {
      store_narrow(found, sums + i);
    }
    if (HWY_LIKELY(hn::AllTrue(d, exact))) continue;
    std::uint8_t passed[8];
    hn::StoreMaskBits(d, exact, passed);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if ((passed[0] >> lane & 1) != 0) continue;
      sums[i + lane] = long_sum<T, Result>(x + i + lane, rows, width, total);
    }
  }
  for (; i < width; ++i) sums[i] = long_sum<T, Result>(x + i, rows, width, total);
}

}  // namespace

void column_kernel(const mpi::short_columns& x, dtype result, void* sums) {
  with_type(x.type, [&]<class T>(T) {
    const T* terms = static_cast<const T*>(x.data);
    if (result == x.type) return sum_as(terms, x.rows, x.width, static_cast<T*>(sums));
    sum_as(terms, x.rows, x.width, static_cast<accumulator_of<T>*>(sums));
  });
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope::mpi {

void sum_columns(const short_columns& x, dtype result, void* sums, unsigned simd) {
  const default_environment environment;
  SUMSCOPE_FOR_WIDTH(simd, column_kernel)(x, result, sums);
}

}  // namespace sumscope::mpi
#endif
