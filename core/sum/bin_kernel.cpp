#include "sum/bin_kernel.hpp"

#include <algorithm>

#include "sum/prefetch.hpp"
#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sum/bin_kernel.cpp"
#include <hwy/foreach_target.h>

#include "sum/exponent_range-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

// A bin that wraps round has lost 2^64.
[[gnu::noinline, gnu::cold]] void carry(std::uint64_t row, format f, long_accumulator& carries) {
  const scaled unit = decode(row << f.fraction_bits(), f);
  carries.add_part({unit.negative, 1, unit.exponent + 64});
}

template <class T>
HWY_INLINE void deposit(const T* x, std::uint64_t* bins, long_accumulator& carries) {
  constexpr format f = format_of(dtype_of<T>);
  const bits_type<T> bits = bits_of(*x);
  const std::uint64_t row = bits >> f.fraction_bits();
  const std::uint64_t significand = (bits & (f.implicit_bit() - 1)) | f.implicit_bit();
  bool wrapped = false;
#ifdef __x86_64__
  // Compilers load, add and store. One instruction is a tenth to a quarter faster.
  asm("addq %2, %0" : "+m"(bins[row]), "=@ccc"(wrapped) : "r"(significand));
#else
  wrapped = __builtin_add_overflow(bins[row], significand, &bins[row]);
#endif
  if (wrapped) [[unlikely]] {
    carry(row, f, carries);
  }
}

template <class T>
void add_to_bins(const void* data, std::size_t count, bool from_memory, std::uint64_t* table,
                 long_accumulator& carries, block_sum& out) {
  constexpr std::size_t step = cache_line / sizeof(T);
  const T* x = static_cast<const T*>(data);
  exponent_range<T> range;
  for (const T* const end = x + (count - count % step); x != end; x += step) {
    prefetch_for<cache_line, vector_bytes>(x, from_memory);
    range.template include<step>(x);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < step; ++i)
      deposit(x + i, table + i % bin_copies * bin_pitch(dtype_of<T>), carries);
  }
  T padded[step] = {};
  std::copy_n(x, count % step, padded);
  range.template include<step>(padded);
  for (std::size_t i = 0; i < count % step; ++i) deposit(x + i, table, carries);
  range.report(out);
}

}  // namespace

bin_kernel select_bin_kernel(dtype type) {
  return type == dtype::f64 ? add_to_bins<double> : add_to_bins<float>;
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

bin_kernel bin_kernel_for(dtype type, unsigned simd) {
  return SUMSCOPE_FOR_WIDTH(simd, select_bin_kernel)(type);
}

}  // namespace sumscope
#endif
