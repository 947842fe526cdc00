// Kahan's and Neumaier's sums in logical lanes, on vectors.
#include <cmath>

#include "number/kernel_types.hpp"
#include "strategy/cpu_kernels.hpp"
#include "sum/gather.hpp"
#include "sum/prefetch.hpp"
#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "strategy/compensated_kernel.cpp"
#include <hwy/foreach_target.h>

#include "sum/load-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

// `two_sum` of number/compensation.hpp: replaces `sum` and returns the error.
template <class V>
HWY_INLINE V add_exactly(V& sum, V term) {
  const auto sum_is_larger = hn::Ge(hn::Abs(sum), hn::Abs(term));
  const V larger = hn::IfThenElse(sum_is_larger, sum, term);
  const V smaller = hn::IfThenElse(sum_is_larger, term, sum);
  sum = hn::Add(sum, term);
  return hn::Add(hn::Sub(larger, sum), smaller);
}

template <compensation Method, class V>
HWY_INLINE void vector_step(V& sum, V& correction, V term) {
  if constexpr (Method == compensation::kahan) {
    const V corrected = hn::Add(term, correction);
    const V next = hn::Add(sum, corrected);
    correction = hn::Sub(corrected, hn::Sub(next, sum));
    sum = next;
  } else {
    correction = hn::Add(correction, add_exactly(sum, term));
  }
}

template <compensation Method, class Accumulator>
HWY_INLINE compensated<Accumulator> scalar_step(compensated<Accumulator> state, Accumulator term) {
  return Method == compensation::kahan ? kahan_step(state, term) : neumaier_step(state, term);
}

template <class Accumulator>
struct lane_states {
  HWY_ALIGN Accumulator sums[max_compensated_lanes];
  HWY_ALIGN Accumulator corrections[max_compensated_lanes];

  compensated<Accumulator> operator[](std::size_t lane) const {
    return {sums[lane], corrections[lane]};
  }
  void set(std::size_t lane, compensated<Accumulator> state) {
    sums[lane] = state.sum;
    corrections[lane] = state.correction;
  }
};

// Takes `rows` rows of `width` into the `Vectors` vectors of lanes from `lane` on.
template <compensation Method, std::size_t Vectors, class Accumulator, class T>
HWY_INLINE void add_strip(lane_states<Accumulator>& state, std::size_t lane, const T* x,
                          std::size_t rows, std::size_t width, bool from_memory) {
  const hn::ScalableTag<Accumulator> d;
  constexpr std::size_t n = vector_lanes<Accumulator>;
  hn::Vec<decltype(d)> sums[Vectors];
  hn::Vec<decltype(d)> corrections[Vectors];
#pragma GCC unroll 4
  for (std::size_t v = 0; v < Vectors; ++v) {
    sums[v] = hn::Load(d, state.sums + lane + v * n);
    corrections[v] = hn::Load(d, state.corrections + lane + v * n);
  }
  // Between them, the strips of a pass prefetch for all of it.
  const T* ahead = x + rows * lane;
#pragma GCC unroll 1
  for (std::size_t row = 0; row < rows; ++row) {
    prefetch_for<Vectors * n * sizeof(T), vector_bytes>(ahead + row * std::min(Vectors * n, width),
                                                        from_memory);
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Vectors; ++v) {
      vector_step<Method>(sums[v], corrections[v], load(d, x + row * width + lane + v * n));
    }
  }
#pragma GCC unroll 4
  for (std::size_t v = 0; v < Vectors; ++v) {
    hn::Store(sums[v], d, state.sums + lane + v * n);
    hn::Store(corrections[v], d, state.corrections + lane + v * n);
  }
}

template <class Accumulator>
HWY_NOINLINE Accumulator fold_lanes(lane_states<Accumulator>& state, std::size_t width) {
  const hn::ScalableTag<Accumulator> d;
  constexpr std::size_t n = vector_lanes<Accumulator>;
  std::size_t half = width / 2;
  for (; half >= n; half /= 2) {
    for (std::size_t i = 0; i < half; i += n) {
      auto sum = hn::Load(d, state.sums + i);
      const auto lost = add_exactly(sum, hn::Load(d, state.sums + half + i));
      const auto corrections =
          hn::Add(hn::Load(d, state.corrections + i), hn::Load(d, state.corrections + half + i));
      hn::Store(sum, d, state.sums + i);
      hn::Store(hn::Add(corrections, lost), d, state.corrections + i);
    }
  }
  for (; half != 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) state.set(i, join(state[i], state[i + half]));
  }
  return state.sums[0] + state.corrections[0];
}

template <compensation Method, class Accumulator, class T>
Accumulator sum_compensated(const T* x, std::uint64_t count, std::size_t width) {
  if (width == 1) {
    compensated<Accumulator> state{0, 0};
    for (std::uint64_t i = 0; i < count; ++i) {
      state = scalar_step<Method, Accumulator>(state, widen(x[i]));
    }
    return Method == compensation::kahan ? state.sum : state.sum + state.correction;
  }
  constexpr std::size_t n = vector_lanes<Accumulator>;
  // Fewer lanes than a vector still run in one: its upper lanes read ahead, and are ignored.
  const std::size_t loaded = std::max(width, n);
  lane_states<Accumulator> state;
  std::fill_n(state.sums, loaded, 0);
  std::fill_n(state.corrections, loaded, 0);

  const std::uint64_t rows = count < loaded ? 0 : (count - loaded) / width + 1;
  const bool from_memory = beyond_cache(count * sizeof(T));
  if (width <= n) {
    add_strip<Method, 1>(state, 0, x, rows, width, from_memory);
  } else if (width == 2 * n) {
    add_strip<Method, 2>(state, 0, x, rows, width, from_memory);
  } else {
    // Short passes let the strips' chains of latency overlap.
    const std::uint64_t pass =
        width == 4 * n ? rows : std::max<std::size_t>(1024 / (width * sizeof(T)), 2);
    for (std::uint64_t row = 0; row < rows; row += pass) {
      for (std::size_t lane = 0; lane < width; lane += 4 * n) {
        add_strip<Method, 4>(state, lane, x + row * width, std::min(pass, rows - row), width,
                             from_memory);
      }
    }
  }
  for (std::uint64_t i = rows * width; i < count; ++i) {
    const std::size_t lane = i & (width - 1);
    state.set(lane, scalar_step<Method, Accumulator>(state[lane], widen(x[i])));
  }
  return fold_lanes(state, width);
}

}  // namespace

double sum_with_compensation(values x, dtype accumulator, compensation method, std::size_t lanes) {
  return with_kernel_types(x.type, accumulator, [&]<class T, class Accumulator>(T, Accumulator) {
    const auto sum = method == compensation::kahan
                         ? sum_compensated<compensation::kahan, Accumulator, T>
                         : sum_compensated<compensation::neumaier, Accumulator, T>;
    return static_cast<double>(sum(x.as<T>(), x.count, lanes));
  });
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

void compensated_kernel(const plan& p, compensation method, const slices& x, double* results) {
  const auto sum = SUMSCOPE_FOR_WIDTH(p.cpu_execution().simd, sum_with_compensation);
  const std::size_t lanes = p.how.number("lanes");
  for_each_slice(x, 0, x.count(), [&](std::uint64_t i, values terms) {
    const double total = sum(terms, p.types.accumulate, method, lanes);
    // Starting again without compensation is rare enough to leave to the model.
    results[i] =
        std::isfinite(total) ? p.types.finish(total, terms.count) : p.make_model()->result(terms);
  });
}

}  // namespace sumscope
#endif
