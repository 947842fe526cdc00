#include "io/helper/process.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sumscope::io {
namespace {

/// `diff` has two files open at once. There is no lock, which a `fork` could copy while it is held.
struct idle_processes {
  std::array<std::atomic<helper_process*>, 2> places{};

  ~idle_processes() {
    for (auto& place : places) delete place.exchange(nullptr);
  }
} idle_helpers;

/// The path of Python's extension if this code is in it, and otherwise empty.
std::filesystem::path own_module() {
  Dl_info unused{};
  link_map* module = nullptr;
  dladdr1(&idle_helpers, &unused, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  return module == nullptr ? "" : module->l_name;
}

}  // namespace

void fail_to_share(std::string_view label) {
  const std::string reason = std::generic_category().message(errno);
  throw error(fmt::format("{}: cannot share memory with a helper: {}", label, reason));
}

region::place_in_file shareable(const region& bytes, std::string_view label) {
  if (const auto place = bytes.place()) return *place;
  const auto copy = std::make_shared<descriptor>(memfd_create("sumscope", MFD_CLOEXEC));
  for (std::string_view left = bytes.bytes(); !left.empty();) {
    const ssize_t put = write(copy->get(), left.data(), left.size());
    if (put < 0 && errno != EINTR) fail_to_share(label);
    left.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(put, 0)));
  }
  return {copy, 0};
}

std::string helper_path(std::string_view name) {
  std::error_code ignored;
  std::filesystem::path beside = own_module();
  if (beside.empty()) beside = std::filesystem::read_symlink("/proc/self/exe", ignored);
  return (beside.empty() ? "/proc/self/exe" : beside).replace_filename(name).string();
}

helper_process::helper_process(std::string_view name, std::string argument)
    : name_(name), argument_(std::move(argument)), parent_(getpid()) {
  std::string program = helper_path(name);
  const auto cannot_start = [&](int reason) {
    return error(fmt::format("cannot start {}, which reads such files for sumscope: {}",
                             printable(program), std::generic_category().message(reason)));
  };
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw cannot_start(errno);
  }
  socket_.emplace(ends[0]);
  const descriptor far_end(ends[1]);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, far_end.get(), STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&files, output, "/dev/null", O_WRONLY, 0);
  }
  sigset_t signals;
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings, &signals);
  sigaddset(&signals, SIGVTALRM);
  posix_spawnattr_setsigdefault(&settings, &signals);
  // In a group of its own, so that Ctrl-C does not look like a crash.
  posix_spawnattr_setflags(&settings,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  const std::array<char*, 3> arguments = {program.data(), argument_.data(), nullptr};
  // Not `fork`: it would copy the locks of other threads, and perhaps another HDF5 library's state.
  const int failure = posix_spawn(&id_, arguments[0], &files, &settings, arguments.data(), environ);
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  if (failure != 0) throw cannot_start(failure);
}

helper_process::~helper_process() { end(); }

bool helper_process::end() {
  const pid_t id = std::exchange(id_, 0);
  if (id == 0 || parent_ != getpid()) return false;
  int status = 0;
  // If the program around us has reaped it, its number may be another's by now.
  if (waitpid(id, &status, WNOHANG) == 0) {
    kill(id, SIGKILL);
    while (waitpid(id, &status, 0) < 0 && errno == EINTR) continue;
  }
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGVTALRM;
}

std::unique_ptr<helper_process> helper_process::reuse(std::string_view name,
                                                      const std::string& argument) {
  for (auto& place : idle_helpers.places) {
    std::unique_ptr<helper_process> found(place.exchange(nullptr));
    if (found && found->name_ == name && found->argument_ == argument && found->parent_ == getpid())
      return found;
  }
  return nullptr;
}

void helper_process::set_aside(std::unique_ptr<helper_process> idle) noexcept {
  for (auto& place : idle_helpers.places) {
    if (idle) idle.reset(place.exchange(idle.release()));
  }
}

bool helper_process::wait(short events, progress& monitor) {
  constexpr int patience_ms = 50;
  pollfd socket{socket_->get(), events, 0};
  if (poll(&socket, 1, patience_ms) <= 0) monitor.report("reading", -1);
  std::array<char, 1 << 16> buffer;
  const ssize_t got = recv(socket.fd, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (got > 0) {
    received_.erase(0, std::exchange(taken_, 0));
    received_.append(buffer.data(), static_cast<std::size_t>(got));
  }
  hung_up_ |= got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
  return !hung_up_;
}

void helper_process::send(std::string_view message, progress& monitor,
                          std::span<const int> passed) {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  while (!message.empty()) {
    iovec part{const_cast<char*>(message.data()), message.size()};
    msghdr header{};
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    if (!passed.empty()) {
      header.msg_control = control.data();
      header.msg_controllen = control.size();
      cmsghdr* rights = CMSG_FIRSTHDR(&header);
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      rights->cmsg_len = CMSG_LEN(passed.size_bytes());
      std::memcpy(CMSG_DATA(rights), passed.data(), passed.size_bytes());
    }
    const ssize_t put = sendmsg(socket_->get(), &header, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (put > 0) {
      message.remove_prefix(static_cast<std::size_t>(put));
      passed = {};
    } else if ((errno != EAGAIN && errno != EINTR) || !wait(POLLIN | POLLOUT, monitor)) {
      hung_up_ = true;
      return;
    }
  }
}

std::optional<std::string_view> helper_process::receive(progress& monitor) {
  for (;;) {
    const std::string_view left = std::string_view(received_).substr(taken_);
    std::uint64_t length = 0;
    left.copy(reinterpret_cast<char*>(&length), sizeof length);
    if (left.size() >= sizeof length && length <= left.size() - sizeof length) {
      taken_ += sizeof length + length;
      return left.substr(sizeof length, length);
    }
    if (hung_up_ || !wait(POLLIN, monitor)) return std::nullopt;
  }
}

std::vector<std::string> python_hdf5_libraries() {
  std::vector<std::string> patterns;
  if (const std::filesystem::path module = own_module(); !module.empty()) {
    patterns.push_back(module.parent_path().parent_path() / "h5py.libs/libhdf5-*.so*");
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const char* prefix = std::getenv(variable);
    if (prefix == nullptr || *prefix != '/') continue;
    patterns.push_back(
        fmt::format("{}/lib/python3*/site-packages/h5py.libs/libhdf5-*.so*", prefix));
    patterns.push_back(fmt::format("{}/lib/libhdf5.so", prefix));
  }
  std::vector<std::string> found;
  for (const std::string& pattern : patterns) {
    glob_t matches{};
    if (glob(pattern.c_str(), 0, nullptr, &matches) == 0) found.emplace_back(matches.gl_pathv[0]);
    globfree(&matches);
  }
  return found;
}

}  // namespace sumscope::io
