// Controls for the simulated GPU of a program that links sumscope_ptx in place of the CUDA run
// time. See docs/gpu-internals.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "number/format.hpp"

namespace sumscope::ptx {

enum class presence { present, no_device, no_driver };

/// A program starts with these defaults, changed by the environment variables named here.
struct settings {
  std::uint64_t seed = 1;                           ///< SUMSCOPE_PTX_SEED
  int multiprocessors = 132;                        ///< SUMSCOPE_PTX_SMS
  std::size_t memory_bytes = std::size_t{4} << 30;  ///< SUMSCOPE_PTX_MEMORY
  int l2_bytes = 50 << 20;                          ///< SUMSCOPE_PTX_L2; only ever reported
  presence device = presence::present;              ///< SUMSCOPE_PTX_DEVICE=none or no-driver
  bool check_races = true;
  bool log_atomics = false;
  int registers = 32;  ///< of each thread, for the occupancy: PTX does not say
};

struct counters {
  std::uint64_t thread_instructions = 0;
  std::uint64_t launches = 0;          ///< kernels run, those in a replayed graph included
  std::uint64_t allocations = 0;       ///< calls that allocate or free
  std::uint64_t synchronizations = 0;  ///< calls that make the host wait, cudaMemcpy included
};

/// One floating-point atomic addition. Blocks and threads are numbered with x varying fastest.
struct float_atomic {
  std::uint64_t launch;  ///< from 0 at the last `reset`
  std::uint64_t block;
  unsigned thread;
  bool shared;  ///< in shared rather than global memory
  dtype type;
  const void* address;
  double operand;
};

/// Applies the settings, and clears the errors, the fault, the counters and the log. Memory and
/// streams stay. A launch's interleaving depends on the seed and on the launches since this call.
void reset(const settings& chosen = {});

counters read_counters();

/// Why a kernel stopped, with its name, the PTX line and the thread; empty if none has.
std::string last_fault();

/// The additions since the last call, in arrival order. Needs `settings::log_atomics`.
std::vector<float_atomic> take_atomics();

}  // namespace sumscope::ptx
