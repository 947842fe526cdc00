#pragma once

#include "base/array_buffer.hpp"
#include "io/binary/catalogue.hpp"

namespace sumscope::io {

/// Gives random access to whole sources. Arrays that share a source mostly come together, so the
/// latest one that had to be spooled is kept.
class source_cache {
 public:
  /// `monitor` must outlive this.
  source_cache(std::string label, progress& monitor)
      : label_(std::move(label)), monitor_(monitor) {}

  /// All of `source`, checked.
  region bytes_of(const std::shared_ptr<byte_source>& source);
  bool holds(const byte_source& source) const { return &source == latest_source_.get(); }

 private:
  std::string label_;
  progress& monitor_;
  std::shared_ptr<byte_source> latest_source_;
  std::optional<region> latest_bytes_;
};

/// Hands out the elements of one entry in C order, in their stored type and native byte order.
class piece_reader {
 public:
  /// `e` must outlive this. Every piece but the last has `length` elements.
  piece_reader(const entry& e, source_cache& cache, std::uint64_t length);

  struct piece {
    const char* bytes = nullptr;  ///< perhaps unaligned, and valid until the next call
    std::uint64_t count = 0;      ///< 0 at the end, which is where a checksum is compared
  };
  piece next();

 private:
  piece next_in_order();
  piece next_in_place();
  char* scratch(std::uint64_t count);

  const entry& entry_;
  std::uint64_t length_;
  std::uint64_t total_;
  bool packed_;
  byte_reader read_;  // one of these two is set
  std::optional<region> bytes_;
  std::optional<running_crc> crc_;
  array_buffer scratch_;
  std::uint64_t first_ = 0;  // of the piece last handed out
  std::uint64_t count_ = 0;
};

}  // namespace sumscope::io
