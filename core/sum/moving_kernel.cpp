// Between arrays of any type and the doubles on which the bounded kernels work.
#include "sum/bounded_kernel.hpp"
#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sum/moving_kernel.cpp"
#include <hwy/foreach_target.h>

#include "sum/load-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

using doubles = hn::ScalableTag<double>;
constexpr std::size_t lanes = vector_lanes<double>;

template <class T>
void widen_values(values x, double* out) {
  const T* in = x.as<T>();
  std::size_t i = 0;
  for (; i + lanes <= x.count; i += lanes) hn::StoreU(load(doubles(), in + i), doubles(), out + i);
  for (; i < x.count; ++i) out[i] = widen(in[i]);
}

#if HWY_TARGET != HWY_SCALAR
// Two neighbours from every second place. Interleaving two such vectors gives two rows of a tile.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_pairs(D d, const T* x, const std::uint64_t* places) {
  if constexpr (hn::MaxLanes(D()) == 2) {
    return load(d, x + *places);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_pairs(half, x, places + hn::MaxLanes(half)),
                       load_pairs(half, x, places));
  }
}

template <class D, class T>
HWY_INLINE void store_pairs(hn::Vec<D> pairs, D d, T* x, const std::uint64_t* places) {
  if constexpr (hn::MaxLanes(D()) != 2) {
    const hn::Half<D> half;
    store_pairs(hn::LowerHalf(half, pairs), half, x, places);
    store_pairs(hn::UpperHalf(half, pairs), half, x, places + hn::MaxLanes(half));
  } else if constexpr (std::is_same_v<T, float>) {
    const hn::Rebind<float, D> narrow;
    hn::StoreU(hn::DemoteTo(narrow, pairs), narrow, x + *places);
  } else {
    hn::StoreU(pairs, d, x + *places);
  }
}
#endif

template <class T>
void read_lanes(values all, const lane_places& places, std::size_t rows, double* tile) {
  const auto [from, step] = places;
  const T* x = all.as<T>();
  std::size_t row = 0;
#if HWY_TARGET != HWY_SCALAR
  for (const doubles d; step == 1 && row + 2 <= rows; row += 2) {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < tile_lanes; lane += lanes) {
      const auto even = load_pairs(d, x + row, &from[lane]);
      const auto odd = load_pairs(d, x + row, &from[lane + 1]);
      hn::StoreU(hn::InterleaveLower(d, even, odd), d, tile + row * tile_lanes + lane);
      hn::StoreU(hn::InterleaveUpper(d, even, odd), d, tile + (row + 1) * tile_lanes + lane);
    }
  }
#endif
  for (; row < rows; ++row) {
    for (std::size_t i = 0; i < tile_lanes; ++i)
      tile[row * tile_lanes + i] = widen(x[from[i] + row * step]);
  }
}

template <class T>
void write_lanes(const double* tile, std::size_t rows, output_array all,
                 const lane_places& places) {
  const auto [to, step] = places;
  T* x = static_cast<T*>(all.data);
  std::size_t row = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) != 2) {
    for (const doubles d; step == 1 && row + 2 <= rows; row += 2) {
#pragma GCC unroll 4
      for (std::size_t lane = 0; lane < tile_lanes; lane += lanes) {
        const auto first = hn::LoadU(d, tile + row * tile_lanes + lane);
        const auto second = hn::LoadU(d, tile + (row + 1) * tile_lanes + lane);
        store_pairs(hn::InterleaveLower(d, first, second), d, x + row, &to[lane]);
        store_pairs(hn::InterleaveUpper(d, first, second), d, x + row, &to[lane + 1]);
      }
    }
  }
#endif
  for (; row < rows; ++row) {
    for (std::size_t i = 0; i < tile_lanes; ++i)
      x[to[i] + row * step] = held_as<T>(tile[row * tile_lanes + i]);
  }
}

template <class T>
constexpr moving_kernels kernels_of{widen_values<T>, read_lanes<T>, write_lanes<T>};

}  // namespace

const moving_kernels& select_moving_kernels(dtype type) {
  static constexpr moving_kernels by_type[] = {kernels_of<f16>, kernels_of<bf16>, kernels_of<float>,
                                               kernels_of<double>};
  return by_type[static_cast<int>(type)];
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

const moving_kernels& moving_kernels_for(dtype type, unsigned simd) {
  return SUMSCOPE_FOR_WIDTH(simd, select_moving_kernels)(type);
}

}  // namespace sumscope
#endif
