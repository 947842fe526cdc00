#include "sum/bin_kernel.hpp"

#include <algorithm>
#include <bit>

#include "sum/prefetch.hpp"
#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sum/bin_kernel.cpp"
#include <hwy/foreach_target.h>

#include "sum/exponent_range-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

constexpr format layout = format_of(dtype::f64);
constexpr std::size_t row_bytes = sizeof(bin_table::bins[0]);
constexpr std::size_t step = cache_line / sizeof(double);

// Terms taken apart by vector code, which leaves the scalar units one addition each.
struct parted_terms {
  HWY_ALIGN std::uint64_t significands[step];  // in two's complement
  HWY_ALIGN std::uint64_t rows[step];          // addresses in the table
};

HWY_INLINE void take_apart(const double* x, std::uint64_t table, parted_terms& out) {
  const hn::ScalableTag<std::uint64_t> d;
  const hn::RebindToSigned<decltype(d)> di;
  const exponent_range<double>::compare_tag halves;
  const auto implicit_bit = hn::BitCast(halves, hn::Set(d, layout.implicit_bit()));
  constexpr int shift = layout.fraction_bits() - std::countr_zero(row_bytes);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < step; i += vector_lanes<double>) {
    const auto bits = hn::LoadU(d, reinterpret_cast<const std::uint64_t*>(x + i));
    const auto field = hn::And(bits, hn::Set(d, layout.infinity()));
    // Zeros and subnormals have none.
    const auto leading = hn::BitCast(d, hn::Min(hn::BitCast(halves, field), implicit_bit));
    const auto magnitude = hn::Or(hn::And(bits, hn::Set(d, layout.implicit_bit() - 1)), leading);
    const auto sign = hn::BitCast(d, hn::BroadcastSignBit(hn::BitCast(di, bits)));
    hn::Store(hn::Sub(hn::Xor(magnitude, sign), sign), d, out.significands + i);
    hn::Store(hn::Add(hn::ShiftRight<shift>(field), hn::Set(d, table)), d, out.rows + i);
  }
}

// A bin that wraps round has lost 2^64, with the sign of the term that did it.
[[gnu::noinline, gnu::cold]] void carry(const parted_terms& terms, std::size_t i,
                                        std::uint64_t table, long_accumulator& carries) {
  const auto field = static_cast<int>((terms.rows[i] - table) / row_bytes);
  carries.add_part({terms.significands[i] >> 63 != 0, 1, bin_table::exponent_of(field) + 64});
}

HWY_INLINE void deposit(const parted_terms& terms, std::uint64_t table, long_accumulator& carries) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < step; ++i) {
    std::int64_t& bin = std::bit_cast<std::int64_t*>(terms.rows[i])[i % bin_table::copies];
    const auto significand = static_cast<std::int64_t>(terms.significands[i]);
    std::int64_t sum = 0;
    const bool wrapped = __builtin_add_overflow(bin, significand, &sum);
    bin = sum;
    if (wrapped) [[unlikely]] {
      carry(terms, i, table, carries);
    }
  }
}

}  // namespace

void add_to_bins(const double* x, std::size_t count, bool from_memory, bin_table& bins,
                 long_accumulator& carries, block_sum& out) {
  // Terms are deposited this many steps after they were taken apart, so that no load waits for a
  // store that is still under way.
  constexpr std::size_t lag = 8;
  parted_terms queue[lag];
  exponent_range<double> range;
  const auto table = reinterpret_cast<std::uintptr_t>(&bins);
  double padded[step] = {};
  // The first steps deposit these zeros.
  for (parted_terms& slot : queue) take_apart(padded, table, slot);
  while (count >= step) {
    const std::size_t steps = std::min(count / step, lag);
    count -= steps * step;
    for (parted_terms* slot = queue; slot != queue + steps; ++slot, x += step) {
      prefetch_for<step * sizeof(double)>(x, from_memory);
      deposit(*slot, table, carries);
      range.include<step>(x);
      take_apart(x, table, *slot);
    }
  }
  for (const parted_terms& slot : queue) deposit(slot, table, carries);

  std::copy_n(x, count, padded);
  range.include<step>(padded);
  take_apart(padded, table, queue[0]);
  deposit(queue[0], table, carries);
  range.report(out);
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

bin_kernel bin_kernel_for(unsigned simd) { return SUMSCOPE_FOR_WIDTH(simd, add_to_bins); }

}  // namespace sumscope
#endif
