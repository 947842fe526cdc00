// The evidence that picks and proves a route of `exact`. Compiled once for each target.
#if defined(SUMSCOPE_SUM_EXPONENT_RANGE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SUMSCOPE_SUM_EXPONENT_RANGE_INL
#undef SUMSCOPE_SUM_EXPONENT_RANGE_INL
#else
#define SUMSCOPE_SUM_EXPONENT_RANGE_INL
#endif

#include "sum/exact_kernel.hpp"
#include "sum/load-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {

// The greatest and the least non-zero magnitude, by integer comparisons of the bits without the
// sign.
template <class T>
class exponent_range {
  using bits = bits_type<T>;
  using tag = hn::ScalableTag<bits>;

 public:
  /// Below AVX-512 there is no 64-bit maximum, but the upper halves hold the exponents.
  using compare_tag = hn::ScalableTag<
      std::conditional_t<sizeof(T) == 8 && HWY_TARGET != HWY_SCALAR, std::uint32_t, bits>>;

  HWY_INLINE exponent_range()
      : greatest_(hn::Zero(compare_tag())), least_(hn::Not(hn::Zero(compare_tag()))) {}

  /// Takes `Count` terms, which fill whole vectors.
  template <std::size_t Count>
  HWY_INLINE void include(const T* x) {
    const tag d;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; i += vector_lanes<bits>) {
      const auto terms = hn::LoadU(d, reinterpret_cast<const bits*>(x + i));
      const auto magnitudes = hn::Add(terms, terms);
      greatest_ = hn::Max(greatest_, hn::BitCast(compare_tag(), magnitudes));
      // Subtracting one sends zero to the top, out of the way.
      const auto below = hn::Add(magnitudes, hn::Not(hn::Zero(d)));
      least_ = hn::Min(least_, hn::BitCast(compare_tag(), below));
    }
  }

  HWY_INLINE void report(block_sum& out) const {
    const tag d;
    constexpr int shift = format_of(dtype_of<T>).precision;
    out.greatest_field = greatest_lane(hn::ShiftRight<shift>(hn::BitCast(d, greatest_)));
    constexpr int all_ones = (1 << format_of(dtype_of<T>).exponent_bits) - 1;
    out.least_field =
        all_ones - greatest_lane(hn::ShiftRight<shift>(hn::Not(hn::BitCast(d, least_))));
  }

 private:
  static HWY_INLINE int greatest_lane(hn::Vec<tag> fields) {
    const compare_tag d;
    return static_cast<int>(hn::GetLane(hn::MaxOfLanes(d, hn::BitCast(d, fields))));
  }

  hn::Vec<compare_tag> greatest_;
  hn::Vec<compare_tag> least_;
};

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
