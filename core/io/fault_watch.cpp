#include "io/fault_watch.hpp"

#include <fmt/format.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

namespace sumscope::io {
namespace {

std::atomic<void (*)()> tidy_after_fault = nullptr;
std::atomic<const fault_watch*> live_watch = nullptr;
thread_local bool is_watched_thread = false;

/// In user time, so that neither a slow disk nor a busy machine counts. 0 stops it.
void set_cpu_timer(std::uint64_t microseconds) {
  itimerval timer{};
  timer.it_value.tv_sec = static_cast<time_t>(microseconds / 1'000'000);
  timer.it_value.tv_usec = static_cast<suseconds_t>(microseconds % 1'000'000);
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

}  // namespace

void fault_watch::turn_on(void (*tidy)()) { tidy_after_fault = tidy; }

bool fault_watch::is_on() { return tidy_after_fault != nullptr; }

fault_watch::fault_watch(std::string_view label, const limit& microseconds) {
  if (!is_on()) return;
  const std::string start = fmt::format("sumscope: {}: damaged HDF5 file: ", label);
  crash_message_ = start + "the HDF5 library crashed on it\n";
  hang_message_ = start + microseconds.excess() + '\n';
  stack_.resize(1 << 16);
  live_watch = this;
  is_watched_thread = true;

  stack_t stack{};
  stack.ss_sp = stack_.data();
  stack.ss_size = stack_.size();
  sigaltstack(&stack, &earlier_stack_);
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK;
  for (std::size_t i = 0; i < signals.size(); ++i) {
    sigaction(signals[i], &action, &earlier_actions_[i]);
  }
  set_cpu_timer(microseconds.most);
}

fault_watch::~fault_watch() {
  if (live_watch != this) return;
  set_cpu_timer(0);
  for (std::size_t i = 0; i < signals.size(); ++i) {
    sigaction(signals[i], &earlier_actions_[i], nullptr);
  }
  sigaltstack(&earlier_stack_, nullptr);
  is_watched_thread = false;
  live_watch = nullptr;
}

void fault_watch::on_signal(int number) {
  const fault_watch* watch = live_watch;
  if (watch == nullptr || (number != SIGVTALRM && !is_watched_thread)) {
    // Another thread's crash is not the file's doing.
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  const std::string& message = number == SIGVTALRM ? watch->hang_message_ : watch->crash_message_;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  alarm(5);  // The crash may have left a lock held that tidying needs.
  tidy_after_fault.load()();
  std::_Exit(2);
}

}  // namespace sumscope::io
