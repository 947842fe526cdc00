#include "study/compare/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <optional>
#include <system_error>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sumscope::study {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr auto poll = 5ms;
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

pid_t start(std::vector<std::string> command, std::vector<std::string> environment,
            const std::string& output) {
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (output.empty()) {
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(),
                                     O_WRONLY | O_CREAT | O_EXCL, 0666);
  }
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
      std::this_thread::sleep_for(poll);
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
  // No activity is named, since a line of progress would be painted over the command's output.
  const auto pause = [&] {
    monitor.report("", -1);
    std::this_thread::sleep_for(poll);
  };
  monitor.report("", -1);
  const auto began = clock::now();
  child running(start(command, environment_with(environment), output));
  std::optional<std::string> failure;
  while (!(failure = running.outcome())) pause();
  const auto ended = clock::now();
  // A worker may still be writing the last checkpoint.
  while (failure->empty() && running.group_lives() && clock::now() < ended + grace) pause();
  return {*failure, std::chrono::duration<double>(ended - began).count(), running.group_lives()};
}

}  // namespace sumscope::study
