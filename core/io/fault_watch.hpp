// A damaged file can crash the HDF5 library, or send it round a loop. Nothing can be saved after
// that, but a program that owns its process can at least end with an error that names the file.
#pragma once

#include <array>
#include <csignal>
#include <string>
#include <vector>

#include "io/limits.hpp"

namespace sumscope::io {

/// While this lives, a crash on its thread, or more CPU time than `microseconds`, writes an error
/// to standard error and ends the process with status 2. Only one may live at a time.
class fault_watch {
 public:
  /// Until this is called, a watch does nothing. It is for `main`, and never for a library: a watch
  /// borrows signal handlers and a timer. `tidy` runs just before the end, in a signal handler.
  static void turn_on(void (*tidy)());
  static bool is_on();

  fault_watch(std::string_view label, const limit& microseconds);
  ~fault_watch();
  fault_watch(const fault_watch&) = delete;
  fault_watch& operator=(const fault_watch&) = delete;

 private:
  static constexpr std::array signals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGVTALRM};

  static void on_signal(int number);

  std::string crash_message_;
  std::string hang_message_;
  std::vector<char> stack_;  // Endless recursion leaves the handler none of the thread's own.
  stack_t earlier_stack_{};
  std::array<struct sigaction, signals.size()> earlier_actions_{};
};

}  // namespace sumscope::io
