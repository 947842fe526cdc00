#include "sum/threads.hpp"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "sum/borrowed_threads.hpp"
#include "sum/environment.hpp"

namespace sumscope {
namespace {

thread_local parallel_region borrowed_region = nullptr;

}  // namespace

parallel_region borrow_threads(parallel_region region) {
  return std::exchange(borrowed_region, region);
}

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
  if (borrowed_region != nullptr && count > 1) {
    std::atomic<unsigned> next = 0;
    auto take_shares = [&] {
      for (unsigned index = next++; index < count; index = next++) share(index);
    };
    // The usual team, since asking for another size would end or start threads.
    borrowed_region([](void* take) { (*static_cast<decltype(take_shares)*>(take))(); },
                    &take_shares, 0, 0);
  } else {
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
