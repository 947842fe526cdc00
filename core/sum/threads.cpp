#include "sum/threads.hpp"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "sum/environment.hpp"

namespace sumscope {

unsigned available_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(std::thread::hardware_concurrency(), 1U);
}

void run_on_threads(unsigned count, const std::function<void(unsigned)>& work) {
  std::vector<std::exception_ptr> failures(count);
  const auto share = [&](unsigned index) {
    const default_environment environment;
    try {
      work(index);
    } catch (...) {
      failures[index] = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (unsigned index = 0; index + 1 < count; ++index) {
      try {
        threads.emplace_back(share, index);
      } catch (const std::system_error&) {
        share(index);
      }
    }
    if (count != 0) share(count - 1);
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace sumscope
