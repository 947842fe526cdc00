#include "io/binary/zip_archive.hpp"

#include <fmt/format.h>
#include <libdeflate.h>
#include <zip.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/detect.hpp"

namespace sumscope::io {

// libzip reads through `serve`. Its own buffer source would leave every page it read in memory, and
// has no way to tell where a member's data starts.
struct zip_archive::state {
  state(region all, std::string name) : bytes(std::move(all)), label(std::move(name)) {
    zip_error_init(&failure);
  }
  state(const state&) = delete;
  state& operator=(const state&) = delete;
  ~state() {
    if (archive != nullptr) zip_discard(archive);
    zip_error_fini(&failure);
  }

  static zip_int64_t serve(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command);

  zip_stat_t status_of(std::size_t member) const {
    zip_stat_t status;
    zip_stat_init(&status);
    if (zip_stat_index(archive, member, 0, &status) != 0) {
      throw error(fmt::format("{}: damaged zip archive: {}", label, zip_strerror(archive)));
    }
    return status;
  }

  region bytes;
  std::string label;
  std::uint64_t before = 0;  // hidden, or libzip might take an earlier archive's directory
  std::uint64_t position = 0;
  zip_error_t failure{};
  zip_t* archive = nullptr;
  std::vector<std::string> names;
};

zip_int64_t zip_archive::state::serve(void* self, void* data, zip_uint64_t length,
                                      zip_source_cmd_t command) {
  state& s = *static_cast<state*>(self);
  switch (command) {
    case ZIP_SOURCE_OPEN: s.position = 0; return 0;
    case ZIP_SOURCE_READ: {
      const std::size_t got = s.bytes.bytes().copy(static_cast<char*>(data), length, s.position);
      if (s.position < s.before) std::memset(data, 0, std::min(got, s.before - s.position));
      s.bytes.done_with(s.position, got);
      s.position += got;
      return static_cast<zip_int64_t>(got);
    }
    case ZIP_SOURCE_SEEK: {
      const zip_int64_t to =
          zip_source_seek_compute_offset(s.position, s.bytes.size(), data, length, &s.failure);
      if (to < 0) return -1;
      s.position = static_cast<std::uint64_t>(to);
      return 0;
    }
    case ZIP_SOURCE_TELL: return static_cast<zip_int64_t>(s.position);
    case ZIP_SOURCE_STAT: {
      auto* status = static_cast<zip_stat_t*>(data);
      zip_stat_init(status);
      status->size = s.bytes.size();
      status->valid = ZIP_STAT_SIZE;
      return sizeof *status;
    }
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&s.failure, data, length);
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_CLOSE:
    case ZIP_SOURCE_FREE: return 0;
    default: zip_error_set(&s.failure, ZIP_ER_OPNOTSUPP, 0); return -1;
  }
}

void fail_as_zip(const region& bytes, std::string_view label, std::string_view reason) {
  // The directory is at the end, so this is what a cut-off download looks like.
  const bool cut = bytes.bytes().starts_with("PK");
  throw error(fmt::format("{}: {}: {}", label,
                          cut ? "truncated or damaged zip archive" : "not a .npz file",
                          bytes.size() == 0 ? "it is empty" : reason));
}

zip_archive::zip_archive(const region& bytes, std::string label, std::uint64_t before)
    : state_(std::make_shared<state>(bytes, std::move(label))) {
  state& s = *state_;
  s.before = before;
  zip_source_t* source = zip_source_function_create(state::serve, &s, &s.failure);
  if (source != nullptr) s.archive = zip_open_from_source(source, ZIP_RDONLY, &s.failure);
  if (s.archive == nullptr) {
    zip_source_free(source);
    fail_as_zip(bytes, s.label, zip_error_strerror(&s.failure));
  }
  const auto count = static_cast<std::size_t>(zip_get_num_entries(s.archive, 0));
  limits::arrays.check(count, s.label);
  // Members that shared their bytes could multiply what deflate yields without end.
  std::uint64_t unclaimed = bytes.size();
  for (std::size_t i = 0; i < count; ++i) {
    const zip_stat_t status = s.status_of(i);
    if (status.comp_size > unclaimed) {
      throw error(s.label + ": damaged zip archive: its members overlap, or reach beyond its end");
    }
    unclaimed -= status.comp_size;
    s.names.emplace_back(status.name);
  }
}

std::uint64_t zip_archive::size() const { return state_->bytes.size(); }

const std::vector<std::string>& zip_archive::names() const { return state_->names; }

std::string zip_archive::label_of(std::size_t member) const {
  return fmt::format("{}: member {}", state_->label, quote(names()[member]));
}

std::uint64_t zip_archive::size_of(std::size_t member) const {
  const zip_stat_t status = state_->status_of(member);
  const bool stored = status.comp_method == ZIP_CM_STORE;
  if (status.encryption_method != ZIP_EM_NONE ||
      (!stored && status.comp_method != ZIP_CM_DEFLATE)) {
    throw unread_format(
        fmt::format("{} is encrypted, or compressed with something other than deflate; "
                    "unpack it first",
                    label_of(member)));
  }
  // At best, deflate spends two bits on a run of 258 bytes.
  constexpr std::uint64_t best_deflate_ratio = 1032;
  if (status.size > status.comp_size * (stored ? 1 : best_deflate_ratio)) {
    throw error(fmt::format("{} claims {} bytes, which its {} bytes in the archive cannot hold",
                            label_of(member), status.size, status.comp_size));
  }
  return status.size;
}

// libzip's CRC, which is zlib's, would take longer than summing and hashing together.
void running_crc::add(std::string_view bytes) {
  if (!bytes.empty()) value = libdeflate_crc32(value, bytes.data(), bytes.size());
}

void running_crc::finish() const {
  // PyTorch can be told to leave every CRC at zero.
  if (expected != 0 && value != expected) throw error(label + " is damaged: CRC error");
}

byte_reader zip_archive::open(std::size_t member) const {
  const std::optional<region> stored = stored_bytes(member);
  if (!stored) return open_through_libzip(member);
  return [bytes = *stored, crc = running_crc{label_of(member), state_->status_of(member).crc},
          done = std::size_t{0}](std::span<char> buffer) mutable {
    if (done == bytes.size()) crc.finish();
    const std::size_t got = bytes.bytes().copy(buffer.data(), buffer.size(), done);
    crc.add({buffer.data(), got});
    bytes.done_with(done, got);
    done += got;
    return got;
  };
}

std::shared_ptr<byte_source> zip_archive::source_of(std::size_t member, std::uint64_t skip) const {
  auto source = std::make_shared<byte_source>(byte_source{size_of(member) - skip});
  if (const std::optional<region> stored = stored_bytes(member)) {
    source->mapped = stored->part(skip, *source->size);
    source->crc = {label_of(member), state_->status_of(member).crc};
    source->crc->add(stored->bytes().substr(0, skip));
  }
  source->open = [archive = *this, member, skip] {
    byte_reader read = archive.open(member);
    std::string skipped(skip, '\0');
    if (skip != 0) read(skipped);
    return read;
  };
  return source;
}

byte_reader zip_archive::open_through_libzip(std::size_t member) const {
  const std::uint64_t size = size_of(member);
  const std::string label = label_of(member);
  zip_file_t* opened = zip_fopen_index(state_->archive, member, 0);
  if (opened == nullptr) {
    throw error(fmt::format("{} is damaged: {}", label, zip_strerror(state_->archive)));
  }
  // The deleter keeps the archive open for as long as the member is.
  const std::shared_ptr<zip_file_t> handle(opened, [keep = state_](auto* f) { zip_fclose(f); });
  const auto read = [handle, label](std::span<char> buffer) {
    std::size_t filled = 0;
    while (filled < buffer.size()) {
      const zip_int64_t got = zip_fread(handle.get(), &buffer[filled], buffer.size() - filled);
      if (got == 0) break;
      if (got < 0) {
        throw error(fmt::format("{} is damaged: {}", label, zip_file_strerror(handle.get())));
      }
      filled += static_cast<std::size_t>(got);
    }
    return filled;
  };
  // libzip compares the CRC only when it is asked for a byte past the end.
  return read_exactly(read, size, label, [read, label] {
    char surplus = 0;
    if (read({&surplus, 1}) != 0) throw error(label + " is damaged: it is longer than it claims");
  });
}

std::optional<region> zip_archive::stored_bytes(std::size_t member) const {
  const std::uint64_t size = size_of(member);
  if (state_->status_of(member).comp_method != ZIP_CM_STORE || size == 0) return std::nullopt;
  // libzip does not read ahead in a stored member, so reading its start shows where that is. Should
  // that ever change, the comparison fails and the member is copied instead.
  std::string start(std::min<std::uint64_t>(size, 256), '\0');
  const byte_reader read = open_through_libzip(member);
  read(start);
  if (state_->position < start.size()) return std::nullopt;
  region found = state_->bytes.part(state_->position - start.size(), size);
  if (found.size() != size || !found.bytes().starts_with(start)) return std::nullopt;
  return found;
}

}  // namespace sumscope::io
