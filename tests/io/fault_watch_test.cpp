#include "io/fault_watch.hpp"

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

namespace sumscope::test {
namespace {

void under_watch(bool on, std::uint64_t microseconds, void (*work)()) {
  if (on) io::fault_watch::turn_on([] { std::fputs("tidied", stderr); });
  const io::fault_watch watch("x.h5", {microseconds, "a moment"});
  work();
}

void crash() { std::raise(SIGSEGV); }

void spin() {
  for (const volatile bool spinning = true; spinning;) {
  }
}

TEST(fault_watch, a_crash_or_a_loop_becomes_an_error) {
  EXPECT_EXIT(under_watch(true, 9'000'000, crash), testing::ExitedWithCode(2),
              "x.h5.*crashed.*tidied");
  EXPECT_EXIT(under_watch(true, 20'000, spin), testing::ExitedWithCode(2),
              "x.h5.*limit of a moment");
}

TEST(fault_watch, it_leaves_other_crashes_alone) {
  EXPECT_EXIT(under_watch(false, 9'000'000, std::abort), testing::KilledBySignal(SIGABRT), "");
  EXPECT_EXIT((under_watch(true, 9'000'000, [] {}), std::abort()), testing::KilledBySignal(SIGABRT),
              "");
}

}  // namespace
}  // namespace sumscope::test
