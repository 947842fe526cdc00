// Loading any storage type into vectors of an accumulator type. Compiled once for each target.
#if defined(SUMSCOPE_SUM_LOAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SUMSCOPE_SUM_LOAD_INL
#undef SUMSCOPE_SUM_LOAD_INL
#else
#define SUMSCOPE_SUM_LOAD_INL
#endif

#include <hwy/highway.h>

#include <bit>

#include "number/rounding.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr std::size_t vector_lanes = hn::MaxLanes(hn::ScalableTag<T>());
constexpr std::size_t vector_bytes = vector_lanes<std::uint8_t>;

template <class D>
HWY_INLINE hn::Vec<D> load_f16(D d, const f16* x) {
#if HWY_TARGET == HWY_SCALAR
  f16 value;
  std::memcpy(&value, static_cast<const void*>(x), sizeof value);
  return hn::Set(d, widen(value));
#elif HWY_TARGET == HWY_SSE4
  // There is no instruction for this, and Highway's emulation makes infinities and NaNs finite.
  const hn::RebindToSigned<D> di;
  const auto bits = hn::PromoteTo(
      di, hn::LoadU(hn::Rebind<std::int16_t, D>(), reinterpret_cast<const std::int16_t*>(x)));
  const auto magnitude = hn::And(bits, hn::Set(di, 0x7fff));
  const auto rebias = hn::Set(di, 112 << 23);
  const auto normal = hn::Add(hn::Add(hn::ShiftLeft<13>(magnitude), rebias),
                              hn::IfThenElseZero(hn::Gt(magnitude, hn::Set(di, 0x7bff)), rebias));
  const auto subnormal = hn::Mul(hn::ConvertTo(d, magnitude), hn::Set(d, 0x1p-24F));
  const auto positive =
      hn::IfThenElse(hn::Lt(magnitude, hn::Set(di, 0x400)), hn::BitCast(di, subnormal), normal);
  return hn::CopySignToAbs(hn::BitCast(d, positive), hn::BitCast(d, bits));
#else
  const auto bits =
      hn::LoadU(hn::Rebind<std::uint16_t, D>(), reinterpret_cast<const std::uint16_t*>(x));
  return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
#endif
}

/// Lanes(d) consecutive values, widened exactly.
template <class D, class T>
HWY_INLINE hn::Vec<D> load(D d, const T* x) {
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    return hn::LoadU(d, x);
  } else if constexpr (std::is_same_v<hn::TFromD<D>, double>) {
    return hn::PromoteTo(d, load(hn::Rebind<float, D>(), x));
  } else if constexpr (std::is_same_v<T, f16>) {
    return load_f16(d, x);
  } else {
    const auto bits =
        hn::LoadU(hn::Rebind<std::uint16_t, D>(), reinterpret_cast<const std::uint16_t*>(x));
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits)));
  }
}

/// Whether `load_pair` parts even from odd values, not the first half from the second. A bf16 pair
/// is then one load and one instruction a vector, where widening in order takes two of each.
template <class T, class Accumulator>
constexpr bool pairs_interleave =
    std::is_same_v<T, bf16> && std::is_same_v<Accumulator, float> && vector_lanes<float> > 1 &&
    std::endian::native == std::endian::little;

/// 2·Lanes(d) consecutive values.
template <class D, class T>
HWY_INLINE void load_pair(D d, const T* x, hn::Vec<D>& first, hn::Vec<D>& second) {
  if constexpr (pairs_interleave<T, hn::TFromD<D>>) {
    const hn::RebindToUnsigned<D> du;
    const auto bits = hn::BitCast(du, hn::LoadU(hn::Repartition<std::uint16_t, D>(),
                                                reinterpret_cast<const std::uint16_t*>(x)));
    first = hn::BitCast(d, hn::ShiftLeft<16>(bits));
    second = hn::BitCast(d, hn::And(bits, hn::Set(du, 0xffff0000U)));
  } else {
    first = load(d, x);
    second = load(d, x + hn::Lanes(d));
  }
}

/// The first `count` ≤ Lanes(d) values, and −0 in the other lanes. Reads nothing from `end` on.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_first(D d, const T* x, std::size_t count, const T* end) {
  constexpr std::size_t lanes = hn::MaxLanes(D());
  T padded[lanes];
  if (static_cast<std::size_t>(end - x) < lanes) {
    for (std::size_t i = 0; i < lanes; ++i) padded[i] = x[i < count ? i : 0];
    x = padded;
  }
  return hn::IfThenElse(hn::FirstN(d, count), load(d, x), hn::SignBit(d));
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
