// The vector kernels of `pairwise` and `simd`.
#include "model/cpu_orders.hpp"
#include "number/kernel_types.hpp"
#include "strategy/cpu_kernels.hpp"
#include "sum/gather.hpp"
#include "sum/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "strategy/tree_kernels.cpp"
#include <hwy/foreach_target.h>

#include "sum/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sumscope::HWY_NAMESPACE {
namespace {

template <class Accumulator, class T>
HWY_NOINLINE Accumulator halve(const T* x, std::uint64_t n, std::uint64_t leaf, const T* end) {
  if (n == 1) return widen(*x);
  if (n <= leaf) return sum_in_lanes<pairwise_lanes, Accumulator>(x, n, end);
  const auto left = halve<Accumulator>(x, n / 2, leaf, end);
  return left + halve<Accumulator>(x + n / 2, n - n / 2, leaf, end);
}

template <class Accumulator, class T>
Accumulator chain_onto(Accumulator sum, const T* x, const T* end) {
#pragma GCC unroll 1
  for (; x != end; ++x) sum += widen(*x);
  return sum;
}

template <class Accumulator, class T>
Accumulator peeling_loop(const T* x, std::uint64_t n, std::uint64_t unroll) {
  constexpr std::size_t lanes = vector_lanes<Accumulator>;
  const T* body = x + simd_head(n, reinterpret_cast<std::uintptr_t>(x) / sizeof(T), lanes);
  const T* end = x + n;
  const std::size_t count = (end - body) / lanes * lanes;
  const Accumulator vectors = unroll == 1   ? sum_in_lanes<lanes, Accumulator>(body, count, end)
                              : unroll == 2 ? sum_in_lanes<2 * lanes, Accumulator>(body, count, end)
                              : unroll == 4
                                  ? sum_in_lanes<4 * lanes, Accumulator>(body, count, end)
                                  : sum_in_lanes<8 * lanes, Accumulator>(body, count, end);
  return chain_onto(chain_onto(-Accumulator{0}, x, body) + vectors, body + count, end);
}

}  // namespace

double sum_pairwise(values x, dtype accumulator, std::uint64_t leaf) {
  return with_kernel_types(x.type, accumulator, [&]<class T, class Accumulator>(T, Accumulator) {
    return static_cast<double>(halve<Accumulator>(x.as<T>(), x.count, leaf, x.as<T>() + x.count));
  });
}

double sum_peeling(values x, dtype accumulator, std::uint64_t unroll) {
  return with_kernel_types(x.type, accumulator, [&]<class T, class Accumulator>(T, Accumulator) {
    return static_cast<double>(peeling_loop<Accumulator>(x.as<T>(), x.count, unroll));
  });
}

}  // namespace sumscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sumscope {

void pairwise_kernel(const plan& p, const slices& x, double* results) {
  const auto sum = SUMSCOPE_FOR_WIDTH(p.cpu_execution().simd, sum_pairwise);
  const std::uint64_t leaf = p.how.number("leaf");
  for_each_slice(x, 0, x.count(), [&](std::uint64_t i, values terms) {
    results[i] = p.types.finish(sum(terms, p.types.accumulate, leaf), terms.count);
  });
}

void simd_kernel(const plan& p, const slices& x, double* results) {
  const auto sum = SUMSCOPE_FOR_WIDTH(p.cpu_execution().simd, sum_peeling);
  const std::uint64_t unroll = p.how.number("unroll");
  const auto sum_slice = [&](std::uint64_t i, values terms) {
    results[i] = p.types.finish(sum(terms, p.types.accumulate, unroll), terms.count);
  };
  for_each_slice(x, 0, x.count(), sum_slice, p.at[condition::offset]);
}

}  // namespace sumscope
#endif
