#include "state/runner.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/failure.hpp"
#include "strings.hpp"

namespace sumscope::gui {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

void Task::check() const {
  if (m_cancelled) throw cancelled();
}

void Task::report(std::string_view activity, double fraction) {
  check();
  if (Clock::now() - m_reported < 50ms) return;
  m_reported = Clock::now();
  post([&runner = m_runner, text = qs(activity), fraction] {
    emit runner.progressed(text, fraction);
  });
}

void Task::post(std::function<void()> action) {
  // Qt's queue orders the two threads already, but ThreadSanitizer cannot see into Qt.
  static std::mutex handover;
  const std::lock_guard giving(handover);
  const auto self = shared_from_this();
  QMetaObject::invokeMethod(
      &m_runner,
      [self, action = std::move(action)] {
        {
          const std::lock_guard taking(handover);
        }
        if (!self->m_cancelled) action();
      },
      Qt::QueuedConnection);
}

Runner::~Runner() { shutDown(0ms); }

// Work that overlaps would spoil the timings, so a task waits for those that it replaced. One of
// them may be deep in a sum of gigabytes, and is given up on; more would exhaust the memory.
void Runner::awaitTurn(const Task& task, const std::vector<std::shared_ptr<Task>>& earlier) {
  const auto start = Clock::now();
  while (true) {
    task.check();
    const auto alive = std::ranges::count_if(earlier, [](const auto& t) { return !t->m_ended; });
    if (alive == 0 || (alive == 1 && Clock::now() - start > 200ms)) return;
    std::this_thread::sleep_for(1ms);
  }
}

void Runner::start(Work work, Finish finish) {
  const bool wasBusy = isBusy();
  if (wasBusy) {
    std::exchange(m_current, nullptr)->m_cancelled = true;
    std::exchange(m_finish, {})(Ending::Replaced, {});
  }
  dropEnded();
  std::vector<std::shared_ptr<Task>> earlier;
  for (const Thread& thread : m_threads) earlier.push_back(thread.task);
  m_current = std::make_shared<Task>(*this);
  m_finish = std::move(finish);
  auto body = [this, task = m_current, earlier, work = std::move(work)]() mutable {
    QString problem;
    try {
      awaitTurn(*task, earlier);
      work(*task);
    } catch (const cancelled&) {  // NOLINT(bugprone-empty-catch): nobody waits for its result
    } catch (const std::exception& failure) {
      problem = qs(message_for(failure));
    }
    // What it holds may be gigabytes, which the UI thread should not have to free.
    work = nullptr;
    task->post(
        [this, problem] { end(problem.isEmpty() ? Ending::Done : Ending::Failed, problem); });
    task->m_ended = true;
  };
  m_threads.push_back({m_current, std::jthread(std::move(body))});
  if (!wasBusy) emit busyChanged(true);
}

void Runner::end(Ending ending, const QString& problem) {
  std::exchange(m_current, nullptr)->m_cancelled = true;
  // That may start the next piece of work.
  std::exchange(m_finish, {})(ending, problem);
  if (!isBusy()) emit busyChanged(false);
}

void Runner::stop(Ending reason) {
  if (isBusy()) end(reason, {});
}

void Runner::dropEnded() {
  m_threads.remove_if([](const Thread& thread) { return thread.task->m_ended.load(); });
}

bool Runner::shutDown(std::chrono::milliseconds patience) {
  if (isBusy()) std::exchange(m_current, nullptr)->m_cancelled = true;
  const auto start = Clock::now();
  for (dropEnded(); !m_threads.empty() && Clock::now() - start < patience; dropEnded()) {
    std::this_thread::sleep_for(1ms);
  }
  return m_threads.empty();
}

}  // namespace sumscope::gui
