#include "sum/exact_kernel.hpp"

#include <bit>
#include <utility>

#include "sum/prefetch.hpp"
#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sum/exact_kernel.cpp"
#include <hwy/foreach_target.h>

#include "sum/load-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

// The greatest and the least non-zero magnitude, by integer comparisons of the bits without the
// sign.
template <class T>
class exponent_range {
  using bits = bits_type<T>;
  using tag = hn::ScalableTag<bits>;
  // Below AVX-512 there is no 64-bit maximum, but the upper halves hold the exponents.
  using compare_tag = hn::ScalableTag<
      std::conditional_t<sizeof(T) == 8 && HWY_TARGET != HWY_SCALAR, std::uint32_t, bits>>;

 public:
  HWY_INLINE exponent_range()
      : greatest_(hn::Zero(compare_tag())), least_(hn::Not(hn::Zero(compare_tag()))) {}

  /// Takes one vector of T.
  HWY_INLINE void include(const T* x) {
    const tag d;
    const auto terms = hn::LoadU(d, reinterpret_cast<const bits*>(x));
    const auto magnitudes = hn::Add(terms, terms);
    greatest_ = hn::Max(greatest_, hn::BitCast(compare_tag(), magnitudes));
    // Subtracting one sends zero to the top, out of the way.
    const auto below = hn::Add(magnitudes, hn::Not(hn::Zero(d)));
    least_ = hn::Min(least_, hn::BitCast(compare_tag(), below));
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

// a − b. With FMA it is the same bits from the multiplier's pipes, which would otherwise be idle.
template <class D, class V>
HWY_INLINE V subtract_aside([[maybe_unused]] D d, V a, V b) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  return hn::NegMulAdd(b, hn::Set(d, 1), a);
#else
  return hn::Sub(a, b);
#endif
}

template <class D, class V>
HWY_INLINE V add_aside([[maybe_unused]] D d, V a, V b) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  return hn::MulAdd(b, hn::Set(d, 1), a);
#else
  return hn::Add(a, b);
#endif
}

template <class T, int Levels>
class level_sums {
  using number = std::conditional_t<level_type(dtype_of<T>) == dtype::f32, float, double>;
  using tag = hn::ScalableTag<number>;
  using vector = hn::Vec<tag>;
  static constexpr std::size_t lanes = vector_lanes<number>;
  static constexpr format level_format = format_of(dtype_of<number>);
  // Independent sets of levels, as many as hide an addition's latency and fit in 16 registers.
  static constexpr std::size_t chains = Levels <= 2 ? 4 : Levels <= 4 ? 2 : 1;

 public:
  /// Terms that `add` takes. Short loops take more, or their own overhead would show: 3% for f16.
  static constexpr std::size_t step = (Levels > 2 || lanes <= 2 ? 4 : 32 / sizeof(T)) * lanes;
  static constexpr int level_bits =
      level_format.fraction_bits() - std::countr_zero(exact_block_size / (chains * lanes));

  HWY_INLINE explicit level_sums(int top) {
#pragma GCC unroll 8
    for (int level = 0; level < Levels; ++level) {
      const int field = quantum_of_level(dtype_of<T>, top, level_bits, level) -
                        level_format.quantum_exponent() + 1;
      start_[level] = (2 * static_cast<bits_type<number>>(field) + 1)
                      << (level_format.fraction_bits() - 1);
#pragma GCC unroll 4
      for (auto& chain : sums_) chain[level] = hn::Set(tag(), from_bits<number>(start_[level]));
    }
  }

  HWY_INLINE void add(const T* x) {
    if constexpr (Levels > 0) {
#pragma GCC unroll 8
      for (std::size_t v = 0; v < step / lanes; v += 2) {
        vector first;
        vector second;
        load_pair(tag(), x + v * lanes, first, second);
        deposit(sums_[v % chains], first);
        deposit(sums_[(v + 1) % chains], second);
      }
    }
  }

  // Within one binade the bits of a float count its quanta.
  HWY_INLINE void report(block_sum& out) const {
    const hn::RebindToUnsigned<tag> du;
#pragma GCC unroll 8
    for (int level = 0; level < Levels; ++level) {
      auto bits = hn::Zero(du);
#pragma GCC unroll 4
      for (const auto& chain : sums_) bits = hn::Add(bits, hn::BitCast(du, chain[level]));
      const auto quanta = static_cast<bits_type<number>>(hn::GetLane(hn::SumOfLanes(du, bits)) -
                                                         chains * lanes * start_[level]);
      out.totals[level] = static_cast<std::make_signed_t<bits_type<number>>>(quanta);
    }
  }

 private:
  static HWY_INLINE void deposit(vector* sums, vector x) {
    const tag d;
#pragma GCC unroll 8
    for (int level = 0; level + 1 < Levels; ++level) {
      const vector sum = hn::Add(sums[level], x);
      x = subtract_aside(d, x, hn::Sub(sum, sums[level]));
      sums[level] = sum;
    }
    sums[Levels - 1] = add_aside(d, sums[Levels - 1], x);
  }

  vector sums_[chains][std::max(Levels, 1)];
  bits_type<number> start_[std::max(Levels, 1)];
};

// Fills `padded` with the `count` < Step terms at `x`, in any order, and zeros. `before` terms
// precede `x`.
template <std::size_t Step, class T>
HWY_INLINE void pad(const T* x, std::size_t count, std::size_t before, T* padded) {
  const hn::ScalableTag<bits_type<T>> d;
  constexpr std::size_t n = vector_lanes<bits_type<T>>;
  const auto* from = reinterpret_cast<const bits_type<T>*>(x);
  auto* to = reinterpret_cast<bits_type<T>*>(padded);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Step; i += n) {
    hn::Store(i + n <= count ? hn::LoadU(d, from + i) : hn::Zero(d), d, to + i);
  }
  const std::size_t rest = count % n;
  if (before + count >= n) {
    // The vector that ends at the last term, less the lanes that have been counted.
    const auto last = hn::IfThenZeroElse(hn::FirstN(d, n - rest), hn::LoadU(d, (from + count) - n));
    hn::Store(last, d, to + (count - rest));
  } else {
    std::memcpy(padded, x, count * sizeof(T));
  }
}

template <class T, int Levels>
void sum_block(const void* data, std::size_t count, int top, bool from_memory, block_sum& out) {
  constexpr std::size_t step = level_sums<T, Levels>::step;
  const T* x = static_cast<const T*>(data);
  level_sums<T, Levels> sums(top);
  exponent_range<T> range;
  HWY_ALIGN T padded[step];
  // A second round takes the last terms, padded with zeros, through the same loop.
  while (true) {
    for (; count >= step; count -= step, x += step) {
      prefetch_for<step * sizeof(T)>(x, from_memory);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < step; i += vector_lanes<bits_type<T>>) range.include(x + i);
      sums.add(x);
    }
    if (count == 0) break;
    pad<step>(x, count, x - static_cast<const T*>(data), padded);
    x = padded;
    count = step;
  }
  range.report(out);
  sums.report(out);
}

template <class T>
void widen_block(const void* data, std::size_t count, float* out) {
  const hn::ScalableTag<float> d;
  const T* x = static_cast<const T*>(data);
  std::size_t i = 0;
  for (; i + vector_lanes<float> <= count; i += vector_lanes<float>) {
    hn::StoreU(load(d, x + i), d, out + i);
  }
  for (; i < count; ++i) out[i] = widen(x[i]);
}

// Seven levels cover all of f32. For f64 a level costs three operations a vector, against the bins'
// fixed cost for each term.
template <class T>
constexpr int most_levels = sizeof(T) == 2   ? 3
                            : sizeof(T) == 4 ? 7
                                             : std::min<int>(2 * vector_lanes<double>, max_levels);

template <class T, int... Levels>
constexpr exact_kernels make_kernels(std::integer_sequence<int, Levels...> /*levels*/) {
  exact_kernels made{{block_kernel{sum_block<T, Levels>, level_sums<T, Levels>::level_bits}...},
                     most_levels<T>};
  if constexpr (sizeof(T) == 2) made.widen = widen_block<T>;
  return made;
}

template <class T>
constexpr exact_kernels kernels_of =
    make_kernels<T>(std::make_integer_sequence<int, most_levels<T> + 1>());

}  // namespace

const exact_kernels& select_exact_kernels(dtype storage) {
  static constexpr const exact_kernels* by_type[] = {&kernels_of<f16>, &kernels_of<bf16>,
                                                     &kernels_of<float>, &kernels_of<double>};
  return *by_type[static_cast<int>(storage)];
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

const exact_kernels& exact_kernels_for(dtype storage, unsigned simd) {
  return SUMSCOPE_FOR_WIDTH(simd, select_exact_kernels)(storage);
}

}  // namespace sumscope
#endif
