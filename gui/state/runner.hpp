#pragma once

#include <QObject>
#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <thread>

#include "base/progress.hpp"

namespace sumscope::gui {

class Runner;

/// What work on its own thread knows of the application.
class Task final : public progress, public std::enable_shared_from_this<Task> {
 public:
  explicit Task(Runner& runner) : m_runner(runner) {}

  /// Throws `cancelled` once the task has been stopped or replaced.
  void report(std::string_view activity, double fraction) override;
  void check() const;
  /// Runs `action` on the UI thread, unless the task has been stopped or replaced by then.
  void post(std::function<void()> action);

 private:
  friend class Runner;

  Runner& m_runner;
  std::atomic<bool> m_cancelled = false;
  std::atomic<bool> m_ended = false;
  std::chrono::steady_clock::time_point m_reported;
};

using Work = std::function<void(Task&)>;

/// Runs the newest request off the UI thread, and cancels the one before.
class Runner : public QObject {
  Q_OBJECT

 public:
  enum class Ending : std::uint8_t { Done, Failed, Stopped, Replaced };
  using Finish = std::function<void(Ending, const QString& problem)>;

  Runner() = default;
  /// Waits for every thread.
  ~Runner() override;

  /// `finish` is called once, on the UI thread.
  void start(Work work, Finish finish);
  void stop(Ending reason = Ending::Stopped);
  bool isBusy() const { return m_current != nullptr; }
  /// Cancels without a word to anyone. False if a thread is still in a step that it cannot leave.
  bool shutDown(std::chrono::milliseconds patience);

 signals:
  void busyChanged(bool busy);
  /// `fraction` is negative where the end is unknown.
  void progressed(const QString& activity, double fraction);

 private:
  struct Thread {
    std::shared_ptr<Task> task;
    std::jthread thread;
  };

  static void awaitTurn(const Task& task, const std::vector<std::shared_ptr<Task>>& earlier);
  void end(Ending ending, const QString& problem);
  void dropEnded();

  friend class Task;

  std::list<Thread> m_threads;
  std::shared_ptr<Task> m_current;
  Finish m_finish;
};

}  // namespace sumscope::gui
