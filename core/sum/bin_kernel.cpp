#include "sum/bin_kernel.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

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
constexpr std::size_t step = cache_line / sizeof(double);

// Subnormals weigh as the fractions of the lowest normal binade do.
constexpr int exponent_of(int field) { return layout.quantum_exponent() + std::max(field, 1) - 1; }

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
  constexpr int shift =
      layout.fraction_bits() - std::countr_zero(bin_copies * sizeof(std::int64_t));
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
  const auto field =
      static_cast<int>((terms.rows[i] - table) / (bin_copies * sizeof(std::int64_t)));
  carries.add_part({terms.significands[i] >> 63 != 0, 1, exponent_of(field) + 64});
}

// Returns whether the bin wrapped round.
HWY_INLINE bool add_wrapping(std::int64_t& bin, std::int64_t term) {
  bool wrapped = false;
#if HWY_TARGET == HWY_AVX3
  // Compilers load, add and store. One instruction is a tenth to a quarter faster on Zen 5.
  asm("addq %2, %0" : "+m"(bin), "=@cco"(wrapped) : "r"(term));
#else
  std::int64_t sum = 0;
  wrapped = __builtin_add_overflow(bin, term, &sum);
  bin = sum;
#endif
  return wrapped;
}

HWY_INLINE void deposit(const parted_terms& terms, std::uint64_t table, long_accumulator& carries) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < step; ++i) {
    std::int64_t& bin = std::bit_cast<std::int64_t*>(terms.rows[i])[i % bin_copies];
    if (add_wrapping(bin, static_cast<std::int64_t>(terms.significands[i]))) [[unlikely]] {
      carry(terms, i, table, carries);
    }
  }
}

void add_to_bins(const double* x, std::size_t count, bool from_memory, std::int64_t* bins,
                 long_accumulator& carries, block_sum& out) {
  // Terms are deposited this many steps after they were taken apart, so that no load waits for a
  // store that is still under way.
  constexpr std::size_t lag = 8;
  parted_terms queue[lag];
  exponent_range<double> range;
  const auto table = reinterpret_cast<std::uintptr_t>(bins);
  double padded[step] = {};
  // The first steps deposit these zeros.
  for (parted_terms& slot : queue) take_apart(padded, table, slot);
  while (count >= step) {
    const std::size_t steps = std::min(count / step, lag);
    count -= steps * step;
    for (parted_terms* slot = queue; slot != queue + steps; ++slot, x += step) {
      prefetch_for<step * sizeof(double), vector_bytes>(x, from_memory);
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

// Each row weighs twice the one before. The halves of a group of rows are summed apart, by Horner's
// rule, which leaves 64-bit lanes room to spare.
void gather_bins(const std::int64_t* table, int begin, int end, long_accumulator& total) {
  constexpr int group = 24;
  const hn::CappedTag<std::int64_t, bin_copies> d;
  for (int first = begin; first < end; first += group) {
    auto low = hn::Zero(d);
    auto high = hn::Zero(d);
    for (int field = std::min(first + group, end) - 1; field >= first; --field) {
      low = hn::Add(low, low);
      high = hn::Add(high, high);
      for (std::size_t i = 0; i < bin_copies; i += hn::Lanes(d)) {
        const auto bins = hn::LoadU(d, table + field * bin_copies + i);
        low = hn::Add(low, hn::And(bins, hn::Set(d, 0xffffffff)));
        high = hn::Add(high, hn::ShiftRight<32>(bins));
      }
    }
    for (const auto& [sum, weight] : {std::pair(hn::GetLane(hn::SumOfLanes(d, low)), 0),
                                      std::pair(hn::GetLane(hn::SumOfLanes(d, high)), 32)}) {
      total.add_part(
          {sum < 0, static_cast<std::uint64_t>(std::abs(sum)), exponent_of(first) + weight});
    }
  }
}

}  // namespace

const bin_kernels& select_bin_kernels() {
  static constexpr bin_kernels kernels{add_to_bins, gather_bins};
  return kernels;
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

const bin_kernels& bin_kernels_for(unsigned simd) {
  return SUMSCOPE_FOR_WIDTH(simd, select_bin_kernels)();
}

}  // namespace sumscope
#endif
