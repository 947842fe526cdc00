// sumscope-hdf5, the only program that calls the HDF5 library, which a damaged file can crash or
// send round a loop. sumscope starts it with a socket as its standard input, and with the path of a
// library, which may be empty, as its argument. See binary/hdf5_messages.hpp.
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <optional>
#include <system_error>

#include "base/text.hpp"
#include "io/descriptor.hpp"
#include "io/hdf5/dataset.hpp"
#include "io/hdf5/walk.hpp"
#include "io/limits.hpp"

namespace sumscope::io::hdf5 {
namespace {

/// Loading the library takes longer than listing most files, so the helper waits this long for
/// another.
constexpr int idle_milliseconds = 1000;

/// The library's own tidying at exit may crash after a damaged file, and there is nothing to save.
[[noreturn]] void leave() { std::_Exit(0); }

class mapping {
 public:
  mapping(int source, std::uint64_t offset, std::uint64_t size, int protection, int sharing)
      : skipped_(offset % static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE))),
        length_(skipped_ + size),
        start_(mmap(nullptr, length_, protection, sharing, source,
                    static_cast<off_t>(offset - skipped_))) {
    if (start_ == MAP_FAILED)
      throw error("cannot map it: " + std::generic_category().message(errno));
  }
  ~mapping() { munmap(start_, length_); }
  mapping(const mapping&) = delete;
  mapping& operator=(const mapping&) = delete;

  std::span<char> bytes() const {
    return {static_cast<char*>(start_) + skipped_, length_ - skipped_};
  }

  /// Keeps a large file from adding up in memory.
  void note_read(std::uint64_t bytes) {
    // A fault maps the pages around it too.
    read_ += bytes + (64 << 10);
    if (read_ < 16 * limits::mebibyte) return;
    madvise(start_, length_, MADV_DONTNEED);
    read_ = 0;
  }

 private:
  std::uint64_t skipped_;
  std::uint64_t length_;
  void* start_;
  std::uint64_t read_ = 0;
};

struct open_file {
  open_file(int source, int shared, std::uint64_t offset, std::uint64_t size)
      : image(source, offset, size, PROT_READ, MAP_PRIVATE),
        shared_memory(dup(shared)),
        file(open_image({image.bytes().data(), size})) {}

  slab read(const std::string& path, std::uint64_t number, std::uint64_t slot) {
    begin_step();
    while (slots.size() <= slot) {
      slots.emplace_back(shared_memory.get(), slots.size() * hdf5_slot_bytes, hdf5_slot_bytes,
                         PROT_READ | PROT_WRITE, MAP_SHARED);
    }
    if (!latest || latest->path != path) latest.emplace(file, image.bytes().size(), paths, path);
    slab out = latest->read(number, slots[slot].bytes());
    image.note_read(out.in_slot + out.rest.size());
    return out;
  }

  mapping image;
  descriptor shared_memory;
  handle file;
  path_map paths;
  std::deque<mapping> slots;
  std::optional<slab_source> latest;
};

class server {
 public:
  explicit server(std::string library) : library_(std::move(library)) {}

  [[noreturn]] void run() {
    for (;;) {
      try {
        answer(receive());
      } catch (const too_new& failure) {
        write_message(out_, hdf5_word::too_new, library_version(), std::string(failure.what()));
      } catch (const error& failure) {
        write_message(out_, hdf5_word::failed, std::string(failure.what()));
      } catch (const std::exception&) {
        write_message(out_, hdf5_word::failed,
                      "not enough memory, or a damaged HDF5 file; the limit is " +
                          std::string(limits::hdf5_memory.words));
      }
      flush();
    }
  }

 private:
  void answer(std::string_view request) {
    const auto word = read_field<hdf5_word>(request);
    if (word == hdf5_word::open) {
      const descriptor source(passed_[0]);
      const descriptor shared(passed_[1]);
      const auto offset = read_field<std::uint64_t>(request);
      const auto size = read_field<std::uint64_t>(request);
      write_message(out_, hdf5_word::ready, hdf5_protocol);
      flush();
      load_library(library_);
      begin_step();
      open_.emplace(source.get(), shared.get(), offset, size);
      list_objects(open_->file, open_->paths, [&](const hdf5_object& found) {
        write_message(out_, hdf5_word::object, found);
        if (out_.size() >= 1 << 16) flush();
      });
      write_message(out_, hdf5_word::listed);
    } else if (word == hdf5_word::read) {
      const auto path = read_field<std::string>(request);
      const auto number = read_field<std::uint64_t>(request);
      const slab out = open_.value().read(path, number, read_field<std::uint64_t>(request));
      write_message(out_, hdf5_word::slab, out.is_last, out.in_slot, out.rest);
    } else {
      begin_step();
      open_.reset();
    }
  }

  std::string receive() {
    pollfd socket{STDIN_FILENO, POLLIN, 0};
    if (!open_ && poll(&socket, 1, served_ ? idle_milliseconds : -1) == 0) leave();
    served_ = true;
    std::uint64_t length = 0;
    iovec part{&length, sizeof length};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof passed_)> control{};
    msghdr header{};
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
    if (recvmsg(STDIN_FILENO, &header, MSG_WAITALL) != sizeof length) leave();
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
      std::memcpy(passed_.data(), CMSG_DATA(rights), sizeof passed_);
    }
    std::string request(length, '\0');
    for (std::size_t filled = 0; filled < length;) {
      const ssize_t got = read(STDIN_FILENO, &request[filled], length - filled);
      if (got <= 0) leave();
      filled += static_cast<std::size_t>(got);
    }
    return request;
  }

  void flush() {
    for (std::string_view left = out_; !left.empty();) {
      const ssize_t put = send(STDIN_FILENO, left.data(), left.size(), MSG_NOSIGNAL);
      if (put < 0) leave();
      left.remove_prefix(static_cast<std::size_t>(put));
    }
    out_.clear();
  }

  std::string library_;
  std::optional<open_file> open_;
  std::array<int, 2> passed_{-1, -1};
  std::string out_;
  bool served_ = false;
};

}  // namespace
}  // namespace sumscope::io::hdf5

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::fputs("sumscope starts this program to read HDF5 files. It has no other use.\n", stderr);
    return 2;
  }
  // A pipe of the parent's that stayed open here would keep its reader waiting.
#ifdef SYS_close_range
  syscall(SYS_close_range, 3U, ~0U, 0U);
#endif
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // Clusters often lift this limit, and endless recursion would then take all memory.
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  stack.rlim_cur = std::min<rlim_t>(stack.rlim_cur, 64 * sumscope::io::limits::mebibyte);
  setrlimit(RLIMIT_STACK, &stack);
  sumscope::io::hdf5::server(argv[1]).run();
}
