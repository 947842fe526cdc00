// The rows of the table of strategies, by family.
#pragma once

#include "strategy/strategy.hpp"

namespace sumscope {

/// The orders that CPU and cluster code commonly uses.
std::vector<strategy_info> cpu_strategies();

/// The orders that GPU code commonly uses.
std::vector<strategy_info> gpu_strategies();

/// `arch`, for a row whose order follows the kind of card.
parameter gpu_architecture();

/// The models of real libraries.
std::vector<strategy_info> library_strategies();

/// Those of PyTorch on CUDA.
std::vector<strategy_info> torch_cuda_strategies();

/// `fused`, and what other kernels of dot and matrix products do.
std::vector<strategy_info> product_strategies();

/// `fixed`, `exact` and `reference`.
std::vector<strategy_info> reproducible_strategies();

}  // namespace sumscope
