// This machine and this build, and whether its kernels give the bits that they should.
#pragma once

#include "base/progress.hpp"
#include "strategy/plan.hpp"

namespace sumscope::study {

std::string_view version();

struct machine {
  std::string cpu;
  std::string system;  ///< `Linux x86_64`
  std::vector<unsigned> simd_widths;
  unsigned cores = 1;  ///< that this process may use
  std::string compiler;

  // The calling thread's floating-point environment.
  std::string rounding;  ///< `nearest`, `upward`, `downward` or `toward zero`
  bool flushes_subnormals = false;
};

machine describe_machine();

/// One strategy's kernels against its model, over types, lengths, widths, offsets and threads.
struct kernel_check {
  std::string strategy;
  backend where = backend::cpu;
  std::uint64_t cases = 0;
  std::vector<std::string> mismatches;  ///< a sentence each
};

/// Checks the CPU kernels. Takes a fraction of a second.
std::vector<kernel_check> check_kernels(std::span<const strategy> strategies,
                                        progress& monitor = progress::none());

}  // namespace sumscope::study
