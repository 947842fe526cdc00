#include "sum/exact_kernel.hpp"

#include <bit>
#include <utility>

#include "sum/prefetch.hpp"
#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sum/exact_kernel.cpp"
#include <hwy/foreach_target.h>

#include "sum/compress-inl.hpp"
#include "sum/exponent_range-inl.hpp"
#include "sum/load-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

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

struct keep_all {
  template <class V>
  HWY_INLINE V operator()(V terms) const {
    return terms;
  }
};

template <class T, int Levels>
class level_sums {
  using number = std::conditional_t<level_type(dtype_of<T>) == dtype::f32, float, double>;
  using tag = hn::ScalableTag<number>;
  using vector = hn::Vec<tag>;
  using bits = bits_type<number>;
  using bits_tag = hn::ScalableTag<bits>;
  static constexpr std::size_t lanes = vector_lanes<number>;
  static constexpr format level_format = format_of(dtype_of<number>);
  // Independent sets of levels, as many as hide an addition's latency and fit in 16 registers.
  // AVX-512 has room for more, and each doubling leaves a level one more bit.
  static constexpr bool roomy = HWY_TARGET == HWY_AVX3 && sizeof(T) >= 4 && Levels <= 3;
  static constexpr std::size_t chains = std::size_t{Levels <= 2   ? 4
                                                    : Levels == 3 ? 2
                                                                  : 1} *
                                        (roomy ? 2 : 1);

 public:
  /// A term takes 10 cycles to pass a level, and a CPU cannot look far enough ahead to overlap
  /// terms that pass many. So in a deep set each remainder waits for the next term's turn, and all
  /// the levels work at once.
  static constexpr bool deep = Levels > 3;
  /// Terms that `add` takes. Short loops take more, or their own overhead would show: 3% for f16.
  static constexpr std::size_t step =
      std::max(chains, Levels > 2 || lanes <= 2 ? 4 : 32 / sizeof(T)) * lanes;
  /// The most terms between two calls of `collect`. Fewer terms leave each level more bits, which
  /// in a deep set often saves a level.
  static constexpr std::size_t run = deep ? 64 * lanes : exact_block_size;
  static constexpr int level_bits =
      level_format.fraction_bits() - std::countr_zero(run / (chains * lanes));

  static_assert(level_bits + std::countr_zero(longest_stretch) < 8 * sizeof(bits),
                "a level's total must fit its integers");

  HWY_INLINE explicit level_sums(int top) {
#pragma GCC unroll 8
    for (int level = 0; level < Levels; ++level) {
      const int field = quantum_of_level(dtype_of<T>, top, level_bits, level) -
                        level_format.quantum_exponent() + 1;
      start_[level] = (2 * static_cast<bits>(field) + 1) << (level_format.fraction_bits() - 1);
      waiting_[level] = hn::Zero(tag());
      quanta_[level] = hn::Zero(bits_tag());
#pragma GCC unroll 8
      for (auto& chain : sums_) chain[level] = hn::Set(tag(), from_bits<number>(start_[level]));
    }
  }

  template <class Filter = keep_all>
  HWY_INLINE void add(const T* x, Filter&& filter = {}) {
    if constexpr (Levels > 0) {
#pragma GCC unroll 8
      for (std::size_t v = 0; v < step / lanes; v += 2) {
        vector first;
        vector second;
        load_pair(tag(), x + v * lanes, first, second);
        deposit(sums_[v % chains], filter(first));
        deposit(sums_[(v + 1) % chains], filter(second));
      }
    }
  }

  /// Empties the levels into integers. Within one binade the bits of a float count its quanta.
  HWY_INLINE void collect() {
#pragma GCC unroll 8
    for (int level = 0; level < Levels; ++level) {
      const auto start = hn::Set(bits_tag(), start_[level]);
#pragma GCC unroll 8
      for (auto& chain : sums_) {
        const auto gained = hn::Sub(hn::BitCast(bits_tag(), chain[level]), start);
        quanta_[level] = hn::Add(quanta_[level], gained);
        if (level == 0) collected_ = hn::Add(collected_, chain[level]);
        chain[level] = hn::BitCast(tag(), start);
      }
    }
  }

  /// Whether the first level held a NaN when it was collected.
  HWY_INLINE bool met_nan() const { return !hn::AllTrue(tag(), hn::Eq(collected_, collected_)); }

  HWY_INLINE void report(block_sum& out) {
    if constexpr (deep) {
#pragma GCC unroll 8
      for (int level = 1; level < Levels; ++level) deposit(sums_[0], hn::Zero(tag()));
      collect();
    }
#pragma GCC unroll 8
    for (int level = 0; level < Levels; ++level) {
      const bits quanta = hn::GetLane(hn::SumOfLanes(bits_tag(), quanta_[level]));
      out.totals[level] = static_cast<std::make_signed_t<bits>>(quanta);
    }
  }

 private:
  // Adds the high bits of x to `level`, and returns the rest. Sparing the adders at every second
  // level evens out the pipes: 8% for five levels on Zen 3.
  static HWY_INLINE vector take_high_bits(vector& level, vector x, bool spare_adders) {
    const vector sum = hn::Add(level, x);
    const vector taken = spare_adders ? subtract_aside(tag(), sum, level) : hn::Sub(sum, level);
    level = sum;
    return subtract_aside(tag(), x, taken);
  }

  HWY_INLINE void deposit(vector* sums, vector x) {
    constexpr int last = Levels - 1;
    if constexpr (deep) {
      waiting_[0] = x;
      sums[last] = hn::Add(sums[last], waiting_[last]);
#pragma GCC unroll 8
      for (int level = last - 1; level >= 0; --level) {
        waiting_[level + 1] = take_high_bits(sums[level], waiting_[level], level % 2 != 0);
      }
    } else {
#pragma GCC unroll 8
      for (int level = 0; level < last; ++level) x = take_high_bits(sums[level], x, false);
      sums[last] = add_aside(tag(), sums[last], x);
    }
  }

  vector sums_[chains][std::max(Levels, 1)];
  // Levels in their place are positive, so their sum can overflow but not become a NaN.
  vector collected_ = hn::Zero(tag());
  vector waiting_[std::max(Levels, 1)];
  hn::Vec<bits_tag> quanta_[std::max(Levels, 1)];
  bits start_[std::max(Levels, 1)];
};

// Fills `padded` with the `count` < Step terms at `x`, in any order, and zeros. `before` terms
// precede `x`.
template <std::size_t Step, class T>
HWY_INLINE void pad(const T* x, std::size_t count, std::size_t before, T* padded) {
  const hn::ScalableTag<bits_type<T>> d;
  constexpr std::size_t n = vector_lanes<bits_type<T>>;
  const auto* from = reinterpret_cast<const bits_type<T>*>(x);
  auto* to = reinterpret_cast<bits_type<T>*>(padded);
#pragma GCC unroll 8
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
  using levels = level_sums<T, Levels>;
  constexpr std::size_t step = levels::step;
  const T* x = static_cast<const T*>(data);
  levels sums(top);
  std::conditional_t<Levels == 0 || levels::deep, exponent_range<T>, quickest_exponent_range<T>>
      range;
  // It saves a quarter of the work on data that has no zeros.
  constexpr bool may_skim = has_upper_range<T> && (Levels == 1 || Levels == 2);
  upper_range<T> skimmed;
  bool skims = false;
  if constexpr (may_skim) {
    if (count >= step) skimmed.template include<step>(x);
    skims = skimmed.confirm();
  }
  const std::size_t all = count;
  HWY_ALIGN T padded[step];
  // A second round takes the last terms, padded with zeros, through the same loop.
  while (true) {
    // Six levels need all of 16 registers, so the exponents then get a loop of their own.
    constexpr bool together = Levels < 6;
    while (count >= step) {
      const T* const end = x + std::min(count - count % step, levels::run);
      count -= end - x;
      const auto add_run = [&]([[maybe_unused]] auto& exponents) HWY_ATTR
          __attribute__((always_inline)) {
            for (const T* at = x; at != end; at += step) {
              prefetch_for<step * sizeof(T), vector_bytes>(at, from_memory);
              if constexpr (together) exponents.template include<step>(at);
              sums.add(at);
            }
          };
      bool covered = together;
      if constexpr (may_skim) {
        if (skims) {
          add_run(skimmed);
          covered = skims = skimmed.confirm();
        } else {
          add_run(range);
        }
      } else {
        add_run(range);
      }
      sums.collect();
      for (const T* at = x; !covered && at != end; at += step) range.template include<step>(at);
      x = end;
    }
    if (count == 0) break;
    pad<step>(x, count, x - static_cast<const T*>(data), padded);
    x = padded;
    count = step;
  }
  if constexpr (!decltype(range)::sees_nans) {
    // A term was not finite or lay far above the levels, so only the exponents matter.
    if (sums.met_nan()) return sum_block<T, 0>(data, all, top, false, out);
  }
  range.report(out);
  if constexpr (may_skim) skimmed.widen_report(out);
  sums.report(out);
}

// Keeps the doubles within a window, and copies out the others without a branch.
class stray_filter {
  using tag = hn::ScalableTag<double>;
  using vector = hn::Vec<tag>;

 public:
  HWY_INLINE stray_filter(const sieve_window& window, double* strays)
      : least_(hn::Set(tag(), window.least)), limit_(hn::Set(tag(), window.limit)), end_(strays) {}

  HWY_INLINE vector operator()(vector terms) {
    const vector magnitudes = hn::Abs(terms);
    const auto within = hn::And(hn::Ge(magnitudes, least_), hn::Lt(magnitudes, limit_));
    const vector kept = hn::IfThenElseZero(within, terms);
    // A zero equals the zero that replaced it, and a NaN does not.
    end_ += store_unequal(terms, kept, end_);
    return kept;
  }

  const double* end() const { return end_; }

 private:
  vector least_;
  vector limit_;
  double* end_;
};

std::size_t sieve_block(const double* x, std::size_t count, const sieve_window& window,
                        bool from_memory, block_sum& out, double* strays) {
  using levels = level_sums<double, sieve_levels>;
  constexpr std::size_t step = levels::step;
  levels sums(window.top);
  stray_filter filter(window, strays);
  const std::size_t whole = count - count % step;
  for (const double* at = x; at != x + whole; at += step) {
    prefetch_for<step * sizeof(double), vector_bytes>(at, from_memory);
    sums.add(at, filter);
  }
  if (whole != count) {
    HWY_ALIGN double padded[step];
    pad<step>(x + whole, count - whole, whole, padded);
    sums.add(padded, filter);
  }
  sums.collect();
  sums.report(out);
  return filter.end() - strays;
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

// For f64 a level costs three operations a vector, against the bins' fixed cost for each term.
template <class T>
constexpr int usable_levels =
    sizeof(T) == 2   ? 3
    : sizeof(T) == 4 ? max_levels
                     : std::min<int>(2 * vector_lanes<double>, max_levels);

template <class T, int... Levels>
constexpr exact_kernels make_kernels(std::integer_sequence<int, Levels...> /*levels*/) {
  exact_kernels made{{block_kernel{sum_block<T, Levels>, level_sums<T, Levels>::level_bits}...},
                     usable_levels<T>};
  if constexpr (sizeof(T) == 2) made.widen = widen_block<T>;
  if constexpr (sizeof(T) == 4) made.levels_before_bins = std::max<int>(vector_lanes<double>, 2);
  if constexpr (sizeof(T) == 8) {
    made.sieve = sieve_block;
    // Two lanes were up to a quarter slower than the bins on Zen 5, and scalar code a fifth faster.
    made.sieve_beats_bins = vector_lanes<double> != 2;
  }
  return made;
}

template <class T>
constexpr exact_kernels kernels_of =
    make_kernels<T>(std::make_integer_sequence<int, usable_levels<T> + 1>());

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
