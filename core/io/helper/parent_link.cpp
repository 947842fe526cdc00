#include "io/helper/parent_link.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace sumscope::io {
namespace {

/// A library's own tidying at exit may crash after a damaged file, and there is nothing to save.
[[noreturn]] void leave() { std::_Exit(0); }

}  // namespace

parent_link::parent_link() {
  // A pipe of the parent's that stayed open here would keep its reader waiting.
#ifdef SYS_close_range
  syscall(SYS_close_range, 3U, ~0U, 0U);
#endif
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // Clusters often lift this limit, and endless recursion would then take all memory.
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  stack.rlim_cur = std::min<rlim_t>(stack.rlim_cur, 64 * limits::mebibyte);
  setrlimit(RLIMIT_STACK, &stack);
}

std::string parent_link::receive(int patience) {
  pollfd socket{STDIN_FILENO, POLLIN, 0};
  if (poll(&socket, 1, patience) == 0) leave();
  std::uint64_t length = 0;
  iovec part{&length, sizeof length};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof passed)> control{};
  msghdr header{};
  header.msg_iov = &part;
  header.msg_iovlen = 1;
  header.msg_control = control.data();
  header.msg_controllen = control.size();
  if (recvmsg(STDIN_FILENO, &header, MSG_WAITALL) != sizeof length) leave();
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
    std::memcpy(passed.data(), CMSG_DATA(rights), sizeof passed);
  }
  std::string request(length, '\0');
  for (std::size_t filled = 0; filled < length;) {
    const ssize_t got = read(STDIN_FILENO, &request[filled], length - filled);
    if (got <= 0) leave();
    filled += static_cast<std::size_t>(got);
  }
  return request;
}

void parent_link::flush() {
  for (std::string_view left = out; !left.empty();) {
    const ssize_t put = send(STDIN_FILENO, left.data(), left.size(), MSG_NOSIGNAL);
    if (put < 0) leave();
    left.remove_prefix(static_cast<std::size_t>(put));
  }
  out.clear();
}

}  // namespace sumscope::io
