#include "io/chunk_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sumscope::io {
namespace {

constexpr std::size_t max_in_memory = std::size_t{8} << 20;

std::string temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != 0 ? chosen : "/tmp";
}

[[noreturn]] void fail() {
  const char* reason = std::strerror(errno);
  throw error(fmt::format(
      "cannot keep the values in a temporary file in {}: {}; set TMPDIR to another folder",
      quote(temporary_folder()), reason));
}

}  // namespace

void chunk_store::append_bytes(std::size_t index, std::string_view bytes) {
  if (bytes.empty()) return;
  if (recent_.size() >= max_in_memory) spill();
  const std::uint64_t start = spilled_ + recent_.size();
  std::vector<extent>& list = extents_[index];
  if (list.empty() || list.back().start + list.back().bytes != start) list.push_back({start, 0});
  list.back().bytes += bytes.size();
  recent_ += bytes;
}

void chunk_store::spill() {
  if (!file_) {
    std::string path = temporary_folder() + "/sumscope-XXXXXX";
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) fail();
    unlink(path.c_str());
    file_.reset(fdopen(descriptor, "w+b"));
    if (!file_) fail();
  }
  if (std::fwrite(recent_.data(), 1, recent_.size(), file_.get()) != recent_.size() ||
      std::fflush(file_.get()) != 0) {
    fail();
  }
  spilled_ += recent_.size();
  recent_.clear();
}

void chunk_store::read(std::uint64_t start, std::span<char> out) {
  if (!file_) {
    recent_.copy(out.data(), out.size(), start);
  } else if (fseeko(file_.get(), static_cast<off_t>(start), SEEK_SET) != 0 ||
             std::fread(out.data(), 1, out.size(), file_.get()) != out.size()) {
    fail();
  }
}

byte_reader chunk_store::read_back() {
  if (file_ && !recent_.empty()) spill();
  return [this, done = std::uint64_t{0}](std::span<char> out) mutable {
    out = out.first(std::min<std::uint64_t>(out.size(), spilled_ + recent_.size() - done));
    if (!out.empty()) read(done, out);
    done += out.size();
    return out.size();
  };
}

std::vector<region> chunk_store::gather(std::size_t count, progress& monitor) {
  if (file_ && !recent_.empty()) spill();
  std::vector<extent> order;   // in the store
  std::vector<extent> places;  // in the result
  std::uint64_t total = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const auto found = extents_.extract(index);
    std::uint64_t bytes = 0;
    if (found) {
      // Any bytes will do to align the values, and the first of the store are always there.
      for (; total % alignof(double) != 0; ++total) order.push_back({0, 1});
      for (const extent& piece : found.mapped()) bytes += order.emplace_back(piece).bytes;
    }
    places.push_back({total, bytes});
    total += bytes;
  }
  auto next = order.begin();
  const auto reader = [&](std::span<char> out) {
    std::size_t filled = 0;
    while (filled < out.size() && next != order.end()) {
      const std::size_t length = std::min<std::uint64_t>(out.size() - filled, next->bytes);
      read(next->start, out.subspan(filled, length));
      filled += length;
      *next = {next->start + length, next->bytes - length};
      if (next->bytes == 0) ++next;
    }
    return filled;
  };
  const region all = spool(reader, "the values read", monitor);
  std::vector<region> arrays;
  arrays.reserve(count);
  for (const extent& place : places) arrays.push_back(all.part(place.start, place.bytes));
  return arrays;
}

}  // namespace sumscope::io
