#pragma once

#include <optional>
#include <string>
#include <vector>

#include "strategy/plan.hpp"

namespace sumscope::bench {

inline constexpr std::uint64_t in_cache = 65536;
inline constexpr std::uint64_t in_memory = std::uint64_t{1} << 26;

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

  /// For a subject that is a strategy. Throws `error` if this machine cannot run it.
  plan make_plan() const;
};

}  // namespace sumscope::bench
