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
  static constexpr bool sees_nans = true;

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
      // Subtracting one sends zero to the top, out of the way.
      include(magnitudes, hn::Add(magnitudes, hn::Not(hn::Zero(d))));
    }
  }

  /// Takes bits without their sign, and the same less a little.
  HWY_INLINE void include(hn::Vec<tag> magnitudes, hn::Vec<tag> below) {
    greatest_ = hn::Max(greatest_, hn::BitCast(compare_tag(), magnitudes));
    least_ = hn::Min(least_, hn::BitCast(compare_tag(), below));
  }

  HWY_INLINE void report(block_sum& out) const {
    const tag d;
    constexpr int shift = format_of(dtype_of<T>).precision;
    out.max_field = max_lane(hn::ShiftRight<shift>(hn::BitCast(d, greatest_)));
    constexpr int all_ones = (1 << format_of(dtype_of<T>).exponent_bits) - 1;
    out.min_field = all_ones - max_lane(hn::ShiftRight<shift>(hn::Not(hn::BitCast(d, least_))));
  }

 private:
  static HWY_INLINE int max_lane(hn::Vec<tag> fields) {
    const compare_tag d;
    return static_cast<int>(hn::GetLane(hn::MaxOfLanes(d, hn::BitCast(d, fields))));
  }

  hn::Vec<compare_tag> greatest_;
  hn::Vec<compare_tag> least_;
};

// The same in two operations a vector, not four, from the upper halves of two vectors at once. A
// zero and the least subnormals look alike there, so it is of no use for terms that have either.
template <class T>
constexpr bool has_upper_range = sizeof(T) >= 4 && (vector_bytes == 16 || vector_bytes == 32);

template <class T>
class upper_range {
  using half = std::conditional_t<sizeof(T) == 8, std::uint32_t, std::uint16_t>;
  using tag = hn::ScalableTag<half>;

 public:
  HWY_INLINE upper_range()
      : greatest_(hn::Zero(tag())), least_(hn::Not(greatest_)), sure_(least_) {}

  /// Takes `Count` terms, which fill whole pairs of vectors.
  template <std::size_t Count>
  HWY_INLINE void include(const T* x) {
    constexpr std::size_t lanes = vector_lanes<half>;
    const auto* const halves = reinterpret_cast<const half*>(x);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 2 * Count; i += 2 * lanes) {
      // Loaded one half late, a vector has its upper halves in the even lanes.
      const auto both =
          hn::OddEven(hn::LoadU(tag(), halves + i + lanes), hn::LoadU(tag(), halves + i + 1));
      const auto magnitudes = hn::Add(both, both);
      greatest_ = hn::Max(greatest_, magnitudes);
      least_ = hn::Min(least_, magnitudes);
    }
  }

  /// Whether it has seen all that it must of the terms since the last call. If not, it is spent.
  HWY_INLINE bool confirm() {
    if (!hn::AllFalse(tag(), hn::Eq(least_, hn::Zero(tag())))) return false;
    sure_ = least_;
    return true;
  }

  /// Makes the fields of `out` enclose the confirmed terms too.
  HWY_INLINE void widen_report(block_sum& out) const {
    constexpr int shift = 8 * sizeof(half) - format_of(dtype_of<T>).exponent_bits;
    out.max_field =
        std::max<int>(out.max_field, hn::GetLane(hn::MaxOfLanes(tag(), greatest_)) >> shift);
    out.min_field =
        std::min<int>(out.min_field, hn::GetLane(hn::MinOfLanes(tag(), sure_)) >> shift);
  }

 private:
  hn::Vec<tag> greatest_;
  hn::Vec<tag> least_;
  hn::Vec<tag> sure_;
};

#if HWY_TARGET == HWY_AVX3
// `exponent_range` in three operations a vector, not four, for f32 and f64. VRANGE compares
// magnitudes and passes over quiet NaNs, and subtracting one from the bits of either zero makes
// one. Highway has no such operation. If a term is a NaN, the report means nothing.
template <class T>
class quick_exponent_range {
  using tag = hn::ScalableTag<bits_type<T>>;
  using vector = hn::Vec<tag>;
  // VRANGE's codes for the lesser and the greater magnitude, without its sign.
  static constexpr int lesser = 0b1010;
  static constexpr int greater = 0b1011;

 public:
  static constexpr bool sees_nans = false;

  HWY_INLINE quick_exponent_range() : greatest_(hn::Zero(tag())), least_(hn::Not(greatest_)) {}

  /// Takes `Count` terms, which fill whole pairs of vectors. A pair is compared apart, since one
  /// chain of comparisons would be bound by their latency.
  template <std::size_t Count>
  HWY_INLINE void include(const T* x) {
    const tag d;
    constexpr std::size_t lanes = vector_lanes<T>;
    static_assert(Count % (2 * lanes) == 0);
    const vector minus_one = hn::Not(hn::Zero(d));
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; i += 2 * lanes) {
      const vector a = hn::BitCast(d, hn::LoadU(hn::ScalableTag<T>(), x + i));
      const vector b = hn::BitCast(d, hn::LoadU(hn::ScalableTag<T>(), x + i + lanes));
      greatest_ = pick<greater>(greatest_, pick<greater>(a, b));
      least_ = pick<lesser>(least_, pick<lesser>(hn::Add(a, minus_one), hn::Add(b, minus_one)));
    }
  }

  HWY_INLINE void report(block_sum& out) const {
    exponent_range<T> range;
    range.include(hn::Add(greatest_, greatest_), hn::Add(least_, least_));
    range.report(out);
  }

 private:
  template <int Code>
  static HWY_INLINE vector pick(vector a, vector b) {
    const hn::ScalableTag<T> d;
    auto picked = hn::BitCast(d, a);
    if constexpr (sizeof(T) == 8) {
      picked.raw = _mm512_range_pd(picked.raw, hn::BitCast(d, b).raw, Code);
    } else {
      picked.raw = _mm512_range_ps(picked.raw, hn::BitCast(d, b).raw, Code);
    }
    return hn::BitCast(tag(), picked);
  }

  vector greatest_;
  vector least_;
};

/// For a loop that will notice a NaN by other means.
template <class T>
using quickest_exponent_range =
    std::conditional_t<sizeof(T) >= 4, quick_exponent_range<T>, exponent_range<T>>;
#else
template <class T>
using quickest_exponent_range = exponent_range<T>;
#endif

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
