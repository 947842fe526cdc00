#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data.hpp"
#include "strategy/conditions.hpp"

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

  /// `fixed/f32/normal/n=65536`, then the axis and the conditions if there are any.
  std::string name() const;
};

/// Every CPU kernel of the table of strategies, and every peer, on normal data.
std::vector<bench_case> kernel_cases();

/// Registers each case once, leaving out those whose data is not there. `data` must outlive the
/// run.
void register_cases(const std::vector<bench_case>& cases, data_sets& data);

}  // namespace sumscope::bench
