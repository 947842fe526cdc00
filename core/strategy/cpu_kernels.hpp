// The CPU kernel of each strategy. Each equals its model bit for bit.
#pragma once

#include "number/compensation.hpp"
#include "strategy/plan.hpp"

namespace sumscope {

inline constexpr std::size_t max_compensated_lanes = 256;

/// For a strategy whose model is already the way that one would run it.
void model_as_kernel(const plan& p, const slices& x, double* results);

void naive_kernel(const plan& p, const slices& x, double* results);
void pairwise_kernel(const plan& p, const slices& x, double* results);
void compensated_kernel(const plan& p, compensation method, const slices& x, double* results);
void simd_kernel(const plan& p, const slices& x, double* results);
void threads_static_kernel(const plan& p, const slices& x, double* results);
void threads_atomic_kernel(const plan& p, const slices& x, double* results);
void fixed_kernel(const plan& p, const slices& x, double* results);
void exact_kernel(const plan& p, const slices& x, double* results);

}  // namespace sumscope
