#pragma once

#include <optional>
#include <string>
#include <vector>

#include "strategy/plan.hpp"

namespace sumscope::bench {

inline constexpr std::uint64_t in_cache = 65536;
inline constexpr std::uint64_t in_memory = std::uint64_t{1} << 26;

/// CUB's reproducible mode: a peer on the GPU, where the build's CCCL has it.
inline constexpr std::string_view cub_gpu_to_gpu = "cub-gpu-to-gpu";

/// One row of the benchmark.
struct bench_case {
  std::string subject;  ///< a strategy or a peer
  dtype type;
  std::uint64_t count;
  std::string data = "normal";
  /// Sums a square matrix of `count` values over this axis.
  std::optional<int> axis = std::nullopt;
  conditions at = {};
  bool cuda = false;

  /// `fixed/f32/normal/n=65536`, then the axis, the conditions and `cuda` where they apply. Stored
  /// results are read back by this name.
  std::string name() const;

  /// Throws `error` if this machine cannot run `how` in this way.
  plan make_plan(const strategy& how) const;
};

}  // namespace sumscope::bench
