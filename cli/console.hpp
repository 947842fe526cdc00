#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "base/progress.hpp"
#include "study/output_file.hpp"

namespace sumscope::cli {

/// Standard output, notes, the progress line and Ctrl-C. There is one in a process.
///
/// After Ctrl-C the next `report` throws `cancelled`, and a command that catches that may still
/// print what it has. Where no report comes soon, as in a blocked read or one long kernel call, or
/// on a second Ctrl-C, a watching thread tidies up and ends the process.
class console final : public progress {
 public:
  console();
  ~console() override;
  console(const console&) = delete;
  console& operator=(const console&) = delete;

  void report(std::string_view activity, double fraction) override;

  /// Throws `error` for a closed pipe or a full disk.
  void print(std::string_view text);
  study::byte_sink output() {
    return [this](std::string_view text) { print(text); };
  }

  /// Sends what `work` prints to `file` in place of standard output, and commits it.
  void print_to(study::output_file& file, const std::function<void()>& work);

  void note(std::string_view sentence);
  void complain(std::string_view message);

  /// From now on there is work to lose, so the first Ctrl-C waits for the next `report`, however
  /// long that takes, and lets output through.
  void keep_work() { has_work_ = true; }

  /// Keeps progress off a terminal at which the user is typing the input.
  void expect_input(std::string_view path);

 private:
  using clock = std::chrono::steady_clock;

  void watch();
  void paint();
  void erase();
  void restart();
  void tell(std::string_view prefix, std::string_view text);

  study::output_file* file_ = nullptr;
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
