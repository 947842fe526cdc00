#include "sum/product_kernel.hpp"

#include <algorithm>
#include <limits>

#include "sum/prefetch.hpp"
#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sum/product_kernel.cpp"
#include <hwy/foreach_target.h>

#include "sum/load-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

// The next block arrives while this one is summed.
template <class T>
HWY_INLINE void prefetch_next_block(const T* x) {
  __builtin_prefetch(reinterpret_cast<const char*>(x) + 4096, 0, 2);
}

template <class T>
bool narrow_products(const void* left, const void* right, std::size_t count, double* high,
                     double* /*low*/) {
  const hn::ScalableTag<double> d;
  constexpr std::size_t step = cache_line / sizeof(T);
  const T* x = static_cast<const T*>(left);
  const T* y = static_cast<const T*>(right);
  std::size_t i = 0;
  for (; i + step <= count; i += step) {
    prefetch_next_block(x + i);
    prefetch_next_block(y + i);
#pragma GCC unroll 8
    for (std::size_t k = 0; k < step; k += vector_lanes<double>) {
      hn::StoreU(hn::Mul(load(d, x + i + k), load(d, y + i + k)), d, high + i + k);
    }
  }
  for (; i < count; ++i) high[i] = static_cast<double>(widen(x[i])) * widen(y[i]);
  return true;
}

#if HWY_NATIVE_FMA
bool split_products(const void* left, const void* right, std::size_t count, double* high,
                    double* low) {
  const hn::ScalableTag<double> d;
  constexpr std::size_t lanes = vector_lanes<double>;
  const auto zero = hn::Zero(d);
  // From here up, a product's last bit is no lower than that of the least subnormal.
  const auto tiny = hn::Set(d, 0x1p-968);
  auto underflows = hn::Lt(zero, zero);
  auto greatest = zero;
  const auto split = [&](const double* x, const double* y, double* to_high,
                         double* to_low) HWY_ATTR {
    const auto a = hn::LoadU(d, x);
    const auto b = hn::LoadU(d, y);
    const auto product = hn::Mul(a, b);
    hn::StoreU(product, d, to_high);
    hn::StoreU(hn::MulSub(a, b, product), d, to_low);
    const auto size = hn::Abs(product);
    const auto has_zero = hn::Or(hn::Eq(a, zero), hn::Eq(b, zero));
    underflows = hn::Or(underflows, hn::AndNot(has_zero, hn::Lt(size, tiny)));
    greatest = hn::Max(size, greatest);
  };
  const auto* x = static_cast<const double*>(left);
  const auto* y = static_cast<const double*>(right);
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    prefetch_next_block(x + i);
    prefetch_next_block(y + i);
    split(x + i, y + i, high + i, low + i);
  }
  if (i < count) {
    double rest[4][lanes] = {};
    std::copy(x + i, x + count, rest[0]);
    std::copy(y + i, y + count, rest[1]);
    split(rest[0], rest[1], rest[2], rest[3]);
    std::copy_n(rest[2], count - i, high + i);
    std::copy_n(rest[3], count - i, low + i);
  }
  // The maximum may pass over a NaN, which does no harm: the sum is then rightly NaN.
  return hn::AllFalse(d, underflows) &&
         hn::AllTrue(d, hn::Lt(greatest, hn::Set(d, std::numeric_limits<double>::infinity())));
}
#else
bool split_products(const void* /*left*/, const void* /*right*/, std::size_t /*count*/,
                    double* /*high*/, double* /*low*/) {
  return false;
}
#endif

}  // namespace

product_kernel select_product_kernel(dtype storage) {
  static constexpr product_kernel by_type[] = {narrow_products<f16>, narrow_products<bf16>,
                                               narrow_products<float>, split_products};
  return by_type[static_cast<int>(storage)];
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

product_kernel product_kernel_for(dtype storage, unsigned simd) {
  return SUMSCOPE_FOR_WIDTH(simd, select_product_kernel)(storage);
}

}  // namespace sumscope
#endif
