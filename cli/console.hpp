#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "command/terminal.hpp"

namespace sumscope::cli {

/// Standard output, notes, the progress line and Ctrl-C. There is one in a process.
///
/// After Ctrl-C the next `report` throws `cancelled`, and a command that catches that may still
/// print what it has. Where no report comes soon, as in a blocked read or one long kernel call, or
/// on a second Ctrl-C, a watching thread tidies up and ends the process.
class console final : public commands::terminal {
 public:
  console();
  ~console() override;
  console(const console&) = delete;
  console& operator=(const console&) = delete;

  void report(std::string_view activity, double fraction) override;
  void print(std::string_view text) override;
  void note(std::string_view sentence) override;
  bool takes_colour() const override;
  void keep_work() override { has_work_ = true; }
  void expect_input(std::string_view path) override;

  /// Sends what `work` prints to `file` in place of standard output, and commits it.
  void print_to(output_file& file, const std::function<void()>& work);

  void complain(std::string_view message);

 private:
  using clock = std::chrono::steady_clock;

  void watch();
  void paint();
  void erase();
  void restart();
  void tell(std::string_view prefix, std::string_view text);

  output_file* file_ = nullptr;
  std::atomic<bool> has_work_ = false;
  std::mutex lock_;  // over all that follows
  std::condition_variable wake_;
  bool shows_progress_;
  bool output_is_terminal_;
  bool painted_ = false;
  bool cancellation_thrown_ = false;
  bool finished_ = false;
  std::string activity_;
  double fraction_ = -1;
  clock::time_point quiet_since_ = clock::now();
  std::thread watcher_;
};

}  // namespace sumscope::cli
