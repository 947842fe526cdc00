// Packing some lanes of a vector together. Compiled once for each target.
#if defined(SUMSCOPE_SUM_COMPRESS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SUMSCOPE_SUM_COMPRESS_INL
#undef SUMSCOPE_SUM_COMPRESS_INL
#else
#define SUMSCOPE_SUM_COMPRESS_INL
#endif

#include <array>

#include "sum/load-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX2
// For each mask of four doubles, the 32-bit halves of those that it names.
alignas(32) constexpr auto packing_orders = [] {
  std::array<std::array<std::int32_t, 8>, 16> orders{};
  for (unsigned mask = 0; mask < orders.size(); ++mask) {
    for (int half = 0, packed = 0; half < 8; ++half) {
      if ((mask >> half / 2) % 2 != 0) orders[mask][packed++] = half;
    }
  }
  return orders;
}();
#endif

/// Stores the lanes of `a` that differ from those of `b`, NaNs included, and returns their number.
/// It may write a whole vector.
///
/// On x86's wide vectors Highway 1.0 is no help: GCC copies the table of its Compress at every
/// call, which made the sieve ten times slower, and its CompressStore is a masked store.
template <class V>
HWY_INLINE std::size_t store_unequal(V a, V b, double* to) {
#if HWY_TARGET == HWY_AVX3
  const __mmask8 mask = _mm512_cmp_pd_mask(a.raw, b.raw, _CMP_NEQ_UQ);
  _mm512_storeu_pd(to, _mm512_mask_compress_pd(a.raw, mask, a.raw));
  return hwy::PopCount(mask);
#elif HWY_TARGET == HWY_AVX2
  const unsigned mask = _mm256_movemask_pd(_mm256_cmp_pd(a.raw, b.raw, _CMP_NEQ_UQ));
  const hn::ScalableTag<std::int32_t> halves;
  const auto order = hn::IndicesFromVec(halves, hn::Load(halves, packing_orders[mask].data()));
  const hn::ScalableTag<double> d;
  hn::StoreU(hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(halves, a), order)), d, to);
  return hwy::PopCount(mask);
#else
  const hn::ScalableTag<double> d;
  const auto unequal = hn::Not(hn::Eq(a, b));
  hn::StoreU(hn::Compress(a, unequal), d, to);
  return hn::CountTrue(d, unequal);
#endif
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
