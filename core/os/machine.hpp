// This machine and this build.
#pragma once

#include <string>
#include <vector>

namespace sumscope {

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

}  // namespace sumscope
