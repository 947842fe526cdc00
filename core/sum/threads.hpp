#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

namespace sumscope {

/// The cores that this process may use.
unsigned available_cores();

/// The threads that `sum_options::threads` allows, where 0 stands for all cores.
inline unsigned allowed_threads(unsigned option) {
  return option == 0 ? available_cores() : option;
}

/// How many of `wanted` threads are worth starting for `bytes` of input.
inline unsigned useful_threads(unsigned wanted, std::uint64_t bytes) {
  // Starting and joining a thread takes about as long as summing this much from memory.
  constexpr std::uint64_t min_share = std::uint64_t{512} << 10;
  return static_cast<unsigned>(
      std::clamp<std::uint64_t>(bytes / min_share, 1, std::max(wanted, 1U)));
}

/// Calls work(0), ..., work(count − 1), each on its own thread and in the default floating-point
/// environment, and waits. The caller's thread takes a share, and any for which no thread could be
/// started. Rethrows one of the exceptions that the calls threw.
void run_on_threads(unsigned count, const std::function<void(unsigned)>& work);

}  // namespace sumscope
