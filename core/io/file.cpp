#include "io/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "base/input_guard.hpp"
#include "base/text.hpp"
#include "io/descriptor.hpp"
#include "io/mapping.hpp"

namespace sumscope::io {

struct region::storage {
  storage() = default;
  storage(const storage&) = delete;
  storage& operator=(const storage&) = delete;
  ~storage() {
    if (mapping != nullptr) munmap(mapping, mapped_size);
  }

  array_buffer memory;
  std::string text;
  char* mapping = nullptr;
  std::size_t mapped_size = 0;
  // Not owned, since a model may have more shards than a process may have descriptors.
  std::weak_ptr<const descriptor> source;
  std::shared_ptr<const descriptor> temporary;
  // The stretch of the mapping that has been read since pages were last dropped.
  std::size_t read_from = SIZE_MAX;
  std::size_t read_to = 0;
};

namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr std::size_t head_size = 4096;

std::string last_error() { return std::generic_category().message(errno); }

/// The deleter of a mapped file, by which an owner of no known type is recognised.
struct mapping_deleter {
  region::storage* mapped;

  void operator()(const region::storage* owned) const { delete owned; }
};

std::optional<region> map_whole(const std::shared_ptr<descriptor>& source, std::size_t size,
                                bool is_temporary) {
  auto* fresh = new region::storage;
  const std::shared_ptr<region::storage> owner(fresh, mapping_deleter{fresh});
  owner->source = source;
  if (is_temporary) owner->temporary = source;
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, source->get(), 0);
  if (address == MAP_FAILED) return std::nullopt;
  owner->mapping = static_cast<char*>(address);
  owner->mapped_size = size;
  return region(owner, {owner->mapping, size});
}

/// Reads a descriptor in order, after giving again what was read ahead.
struct sequential_reader {
  std::shared_ptr<descriptor> source;
  std::string label;
  progress* monitor;
  std::string ahead = {};
  bool ended = false;  // A terminal would wait for a second end of file.

  std::size_t operator()(std::span<char> buffer) {
    std::size_t filled = ahead.copy(buffer.data(), buffer.size());
    ahead.erase(0, filled);
    while (filled < buffer.size() && !ended) {
      const ssize_t got = ::read(source->get(), buffer.data() + filled, buffer.size() - filled);
      if (got >= 0) {
        filled += static_cast<std::size_t>(got);
        ended = got == 0;
      } else if (errno == EINTR) {
        monitor->report("reading", -1);  // Lets Ctrl-C end the wait for a silent pipe.
      } else {
        throw error(fmt::format("cannot read {}: {}", label, last_error()));
      }
    }
    return filled;
  }
};

}  // namespace

region region::borrowed(std::string_view bytes) { return {std::make_shared<storage>(), bytes}; }

region region::holding(std::string bytes) {
  const auto owner = std::make_shared<storage>();
  owner->text = std::move(bytes);
  return {owner, owner->text};
}

std::optional<region::place_in_file> region::place() const {
  std::shared_ptr<const descriptor> source = owner_->source.lock();
  if (!source) return std::nullopt;
  return place_in_file{std::move(source),
                       static_cast<std::uint64_t>(bytes_.data() - owner_->mapping)};
}

void region::done_with(std::uint64_t offset, std::uint64_t length) const {
  storage& s = *owner_;
  if (s.mapping == nullptr) return;
  const std::size_t start = static_cast<std::size_t>(bytes_.data() - s.mapping) + offset;
  s.read_from = std::min(s.read_from, start);
  s.read_to = std::max(s.read_to, start + length);
  if (s.read_to - s.read_from < 16 * mebibyte) return;
  // A fault maps the pages around it too, up to a huge page of them.
  constexpr std::size_t huge_page = 2 * mebibyte;
  const std::size_t from = s.read_from / huge_page * huge_page;
  const std::size_t to = std::min(s.read_to + huge_page, s.mapped_size);
  madvise(s.mapping + from, to - from, MADV_DONTNEED);
  s.read_from = SIZE_MAX;
  s.read_to = 0;
}

bool is_mapped_file(const std::shared_ptr<const void>& owner) {
  return std::get_deleter<mapping_deleter>(owner) != nullptr;
}

void done_with(const std::shared_ptr<const void>& owner, values part) {
  const mapping_deleter* found = std::get_deleter<mapping_deleter>(owner);
  if (found == nullptr) return;
  const region::storage& s = *found->mapped;
  const std::uintptr_t at =
      reinterpret_cast<std::uintptr_t>(part.data) - reinterpret_cast<std::uintptr_t>(s.mapping);
  if (at < s.mapped_size)
    region({owner, found->mapped}, {s.mapping, s.mapped_size}).done_with(at, part.bytes());
}

region file::contents(progress& monitor) const {
  return mapped ? *mapped : spool(read, label, monitor);
}

file open_file(const std::string& path, progress& monitor) {
  const bool standard_input = path == "-";
  file opened;
  opened.label = standard_input ? "stdin" : printable(path);
  opened.stem = standard_input ? "stdin" : std::filesystem::path(path).stem().string();
  const auto source =
      std::make_shared<descriptor>(standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                  : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (source->get() < 0 || fstat(source->get(), &status) != 0) {
    const std::string reason = last_error();
    throw error(fmt::format("cannot open {}: {}", opened.label, reason));
  }
  guard_input(source->get());
  // A script may have read the start of a redirected file before it hands us the rest.
  opened.is_pipe = !S_ISREG(status.st_mode) || lseek(source->get(), 0, SEEK_CUR) != 0;
  if (!opened.is_pipe && status.st_size > 0) {
    opened.mapped = map_whole(source, static_cast<std::size_t>(status.st_size), false);
  }
  auto reader =
      std::make_shared<sequential_reader>(sequential_reader{source, opened.label, &monitor});
  opened.head.resize(head_size);
  opened.head.resize((*reader)(opened.head));
  reader->ahead = opened.head;
  opened.read = [reader](std::span<char> buffer) { return (*reader)(buffer); };
  return opened;
}

region spool(const byte_reader& read, std::string_view label, progress& monitor) {
  constexpr std::size_t max_in_memory = 16 * mebibyte;
  const auto owner = std::make_shared<region::storage>();
  owner->memory = array_buffer(dtype::f64, max_in_memory / sizeof(double));
  const std::span buffer(static_cast<char*>(owner->memory.data()), max_in_memory);
  std::size_t filled = read(buffer);
  if (filled < buffer.size() && read(buffer.subspan(filled)) == 0) {
    return {owner, {buffer.data(), filled}};
  }

  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != 0 ? chosen : "/tmp";
  const auto failure = [&] {
    const std::string reason = last_error();
    return error(fmt::format("{}: cannot keep a temporary copy in {}: {}; set TMPDIR", label,
                             printable(folder), reason));
  };
  std::string name = folder + "/sumscope-XXXXXX";
  const auto copy = std::make_shared<descriptor>(mkostemp(name.data(), O_CLOEXEC));
  if (copy->get() < 0 || unlink(name.c_str()) != 0) throw failure();
  const auto too_large = [&] {
    return error(fmt::format("{}: not enough memory to hold it whole; see ulimit -v", label));
  };
  rlimit addresses{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &addresses);
  std::size_t total = 0;
  for (; filled != 0; filled = read(buffer)) {
    monitor.report("reading", -1);
    for (std::size_t written = 0; written < filled;) {
      const ssize_t put = write(copy->get(), buffer.data() + written, filled - written);
      if (put < 0 && errno != EINTR) throw failure();
      written += static_cast<std::size_t>(std::max<ssize_t>(put, 0));
    }
    total += filled;
    if (total > addresses.rlim_cur) throw too_large();
  }
  std::optional<region> mapped = map_whole(copy, total, true);
  if (!mapped) throw errno == ENOMEM ? too_large() : failure();
  return *mapped;
}

void drain(const byte_reader& read, std::uint64_t size, progress& monitor) {
  std::string buffer(1 << 16, '\0');
  std::uint64_t done = 0;
  while (const std::size_t got = read(buffer)) {
    done += got;
    monitor.report("reading",
                   size == 0 ? -1 : static_cast<double>(done) / static_cast<double>(size));
  }
}

byte_reader read_exactly(byte_reader read, std::uint64_t size, std::string label,
                         std::function<void()> at_end) {
  return [read = std::move(read), size, label = std::move(label), at_end = std::move(at_end),
          done = std::uint64_t{0}](std::span<char> buffer) mutable -> std::size_t {
    if (done == size) {
      if (at_end) std::exchange(at_end, nullptr)();
      return 0;
    }
    const std::size_t wanted = std::min<std::uint64_t>(buffer.size(), size - done);
    const std::size_t got = read(buffer.first(wanted));
    done += got;
    if (got < wanted) fail_truncated(label, size, done);
    return got;
  };
}

void fail_truncated(std::string_view label, std::uint64_t promised, std::uint64_t present) {
  throw error(fmt::format("{}: truncated: the header promises {} bytes, but only {} are there",
                          label, promised, present));
}

}  // namespace sumscope::io
