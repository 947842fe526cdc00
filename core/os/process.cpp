#include "os/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <optional>
#include <system_error>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/output_file.hpp"

namespace sumscope {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr auto look_every = 5ms;
constexpr auto grace = 2s;  // for a process to end by itself

std::vector<std::string> environment_with(
    const std::vector<std::pair<std::string, std::string>>& changes) {
  std::vector<std::string> all;
  for (char** variable = environ; *variable != nullptr; ++variable) all.emplace_back(*variable);
  for (const auto& [name, value] : changes) {
    const std::string start = name + '=';
    std::erase_if(all, [&](const std::string& old) { return old.starts_with(start); });
    all.push_back(start + value);
  }
  return all;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

pid_t start(std::vector<std::string> command, std::vector<std::string> environment, int output) {
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  // The front end ignores these two, and that would be inherited.
  sigset_t defaults;
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGPIPE);
  sigaddset(&defaults, SIGXFSZ);
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  posix_spawnattr_setsigdefault(&settings, &defaults);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  pid_t id = 0;
  const int failure =
      posix_spawnp(&id, arguments[0], &files, &settings, arguments.data(), variables.data());
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  if (failure == 0) return id;
  const bool like_a_line = command[0].find_first_of(" =") != std::string::npos;
  throw error(fmt::format(
      "cannot run {}: {}{}", quote(command[0]), std::generic_category().message(failure),
      like_a_line ? "; no shell is used, so give each word apart, or use sh -c" : ""));
}

/// Carries what a command prints to a file. Many programs ignore a failed write, so if they wrote
/// the file themselves, a full disk would pass for a difference between runs.
class output_relay {
 public:
  explicit output_relay(const std::string& path) : file_(path) {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) {
      throw error("cannot make a pipe: " + std::generic_category().message(errno));
    }
  }
  ~output_relay() {
    for (const int end : ends_) close(end);
  }
  output_relay(const output_relay&) = delete;
  output_relay& operator=(const output_relay&) = delete;

  int inlet() const { return ends_[1]; }

  /// Waits that long for output, and passes on up to a pipe's worth.
  void carry(std::chrono::milliseconds patience) {
    pollfd outlet{ends_[0], POLLIN, 0};
    if (poll(&outlet, 1, static_cast<int>(patience.count())) <= 0) return;
    const ssize_t got = read(ends_[0], buffer_.data(), buffer_.size());
    if (got > 0) file_.write({buffer_.data(), static_cast<std::size_t>(got)});
  }

  void finish() {
    carry(0ms);
    file_.commit();
  }

 private:
  output_file file_;
  std::array<int, 2> ends_{};
  std::string buffer_ = std::string(1 << 20, '\0');  // as large as a command may make the pipe
};

/// A process and its group, which is ended unless the process was seen to finish.
class child {
 public:
  explicit child(pid_t id) : id_(id) {}
  child(const child&) = delete;
  child& operator=(const child&) = delete;

  ~child() {
    if (reaped_) return;
    kill(-id_, SIGTERM);
    kill(-id_, SIGCONT);
    // While the leader is not reaped, its group's number cannot pass to another.
    for (const auto end = clock::now() + grace; !has_exited() && clock::now() < end;) {
      std::this_thread::sleep_for(look_every);
    }
    kill(-id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  /// How it failed, which is empty if it did not; nothing while it runs.
  std::optional<std::string> outcome() {
    int status = 0;
    const pid_t found = waitpid(id_, &status, WNOHANG | WUNTRACED);
    if (found == 0 || (found < 0 && errno == EINTR)) return std::nullopt;
    if (found > 0 && WIFSTOPPED(status)) {
      if (WSTOPSIG(status) != SIGTTIN && WSTOPSIG(status) != SIGTTOU) return std::nullopt;
      return "needs the terminal, which a repeated command cannot have";
    }
    reaped_ = true;
    if (found < 0) return "ended with a status that is unknown, since SIGCHLD is ignored";
    if (WIFSIGNALED(status)) {
      return fmt::format("was killed by signal {} ({})", WTERMSIG(status),
                         strsignal(WTERMSIG(status)));
    }
    return WEXITSTATUS(status) == 0 ? ""
                                    : fmt::format("exited with status {}", WEXITSTATUS(status));
  }

  bool group_lives() const { return kill(-id_, 0) == 0; }

 private:
  bool has_exited() const {
    siginfo_t info{};
    return waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
  }

  pid_t id_;
  bool reaped_ = false;
};

}  // namespace

process_result run_process(const std::vector<std::string>& command,
                           const std::vector<std::pair<std::string, std::string>>& environment,
                           const std::string& output, progress& monitor) {
  std::optional<output_relay> relay;
  if (!output.empty()) relay.emplace(output);
  // No activity is named, since a line of progress would be painted over the command's output.
  const auto pause = [&] {
    monitor.report("", -1);
    relay ? relay->carry(look_every) : std::this_thread::sleep_for(look_every);
  };
  monitor.report("", -1);
  const auto began = clock::now();
  child running(
      start(command, environment_with(environment), relay ? relay->inlet() : STDERR_FILENO));
  std::optional<std::string> failure;
  while (!(failure = running.outcome())) pause();
  const auto ended = clock::now();
  // A worker may still be writing the last checkpoint.
  while (failure->empty() && running.group_lives() && clock::now() < ended + grace) pause();
  if (relay) relay->finish();
  return {*failure, std::chrono::duration<double>(ended - began).count(), running.group_lives()};
}

void become(std::vector<std::string> command) {
  execvp(command[0].c_str(), pointers_to(command).data());
  const std::string cause = std::generic_category().message(errno);
  throw error(fmt::format("cannot run {}: {}", quote(command[0]), cause));
}

}  // namespace sumscope
