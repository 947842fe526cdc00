// The CPU kernels against their models.
#pragma once

#include "base/progress.hpp"
#include "strategy/plan.hpp"

namespace sumscope::doctor {

/// One strategy's kernels against its model, over types, lengths, widths, offsets and threads.
struct kernel_check {
  std::string strategy;
  backend where = backend::cpu;
  std::uint64_t cases = 0;
  std::vector<std::string> mismatches;  ///< a sentence each

  bool passed() const { return mismatches.empty(); }
};

/// Checks the CPU kernels. Takes a fraction of a second.
std::vector<kernel_check> check_kernels(std::span<const strategy> strategies,
                                        progress& monitor = progress::none());

}  // namespace sumscope::doctor
