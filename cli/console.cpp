#include "console.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "report/text/layout.hpp"

namespace sumscope::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto tick = 100ms;
constexpr auto patience = 500ms;  // work that ends sooner shows no progress

std::atomic<int> interrupts = 0;
std::atomic<int> last_signal = 0;

void on_signal(int number) {
  last_signal = number;
  ++interrupts;
}

void catch_signals() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // nohup asks for hang-ups to be ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  // So that these show as failed writes, with a message.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

// A file opened later would take the number of a closed stream, and notes would be written into it.
// The stand-in is open the wrong way, so that using it still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

// There is nowhere to report a failure of standard error.
void to_standard_error(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
    if (written <= 0) return;
    text.remove_prefix(written);
  }
}

bool can_repaint() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
}

}  // namespace

console::console()
    : shows_progress_(can_repaint()), output_is_terminal_(isatty(STDOUT_FILENO) != 0) {
  occupy_closed_streams();
  catch_signals();
  try {
    watcher_ = std::thread([this] { watch(); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // At a limit on threads, there is no line of progress and Ctrl-C waits for the next report.
  }
}

console::~console() {
  {
    const std::lock_guard guard(lock_);
    finished_ = true;
    erase();
  }
  wake_.notify_one();
  if (watcher_.joinable()) watcher_.join();
  // Ctrl-C also ends whatever feeds a pipe, so work that seemed to finish may have been cut short.
  if (interrupts != 0) std::_Exit(128 + last_signal);
}

void console::report(std::string_view activity, double fraction) {
  const std::lock_guard guard(lock_);
  if (interrupts != 0) {
    cancellation_thrown_ = true;
    throw cancelled();
  }
  activity_ = activity;
  fraction_ = fraction;
}

void console::print(std::string_view text) {
  {
    const std::lock_guard guard(lock_);
    if (interrupts != 0 && !cancellation_thrown_ && !has_work_) throw cancelled();
    if (output_is_terminal_) restart();
  }
  if (file_ != nullptr) return file_->write(text);
  write_all(STDOUT_FILENO, text, "standard output");
}

void console::print_to(output_file& file, const std::function<void()>& work) {
  file_ = &file;
  try {
    work();
  } catch (...) {
    file_ = nullptr;
    throw;
  }
  std::exchange(file_, nullptr)->commit();
}

bool console::takes_colour() const {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return output_is_terminal_ && file_ == nullptr && variable("NO_COLOR").empty() &&
         variable("TERM") != "dumb";
}

void console::note(std::string_view sentence) { tell("note: ", sentence); }

void console::complain(std::string_view message) { tell("sumscope: ", message); }

void console::expect_input(std::string_view path) {
  const std::lock_guard guard(lock_);
  if (path == "-" && isatty(STDIN_FILENO) != 0) shows_progress_ = false;
}

void console::tell(std::string_view prefix, std::string_view text) {
  {
    const std::lock_guard guard(lock_);
    restart();
  }
  to_standard_error(fmt::format("{}{}\n", prefix, text));
}

void console::watch() {
  std::unique_lock guard(lock_);
  bool overdue = false;
  while (!wake_.wait_for(guard, tick, [&] { return finished_; })) {
    if (interrupts > 1 || (overdue && !cancellation_thrown_ && !has_work_)) {
      erase();
      output_file::abandon_all();
      std::_Exit(128 + last_signal);
    }
    overdue = interrupts != 0;
    if (overdue && has_work_ && !activity_.empty())
      activity_ = "stopping; Ctrl-C again drops the results";
    if (shows_progress_ && !activity_.empty() && clock::now() - quiet_since_ > patience) paint();
  }
}

void console::paint() {
  const auto seconds =
      std::chrono::duration_cast<std::chrono::seconds>(clock::now() - quiet_since_);
  const std::string line =
      fmt::format("{} s  {}{}", seconds.count(),
                  fraction_ < 0 ? "" : fmt::format("{:3.0f}%  ", 100 * fraction_), activity_);
  // A line that wrapped could not be erased. There is room for the terminal to echo ^C.
  to_standard_error(fmt::format(
      "\r{}\033[K", report::clip(line, std::max<std::size_t>(terminal_width(), 4) - 3)));
  painted_ = true;
}

void console::erase() {
  if (painted_) to_standard_error("\r\033[K");
  painted_ = false;
}

void console::restart() {
  erase();
  activity_.clear();
  quiet_since_ = clock::now();
}

}  // namespace sumscope::cli
