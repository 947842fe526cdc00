// Bytes from the operating system: mapped files and pipes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/text_input.hpp"

namespace sumscope::io {

class descriptor;

/// Read-only bytes that stay valid while any copy or part of this lives.
class region {
 public:
  struct storage;

  region(std::shared_ptr<storage> owner, std::string_view bytes)
      : owner_(std::move(owner)), bytes_(bytes) {}

  /// Memory that the caller keeps alive.
  static region borrowed(std::string_view bytes);
  static region holding(std::string bytes);

  std::string_view bytes() const { return bytes_; }
  std::uint64_t size() const { return bytes_.size(); }
  std::shared_ptr<const void> owner() const { return owner_; }

  region part(std::uint64_t offset, std::uint64_t length) const {
    return {owner_, bytes_.substr(offset, length)};
  }

  /// `inside` must lie within `bytes()`.
  region part_at(std::string_view inside) const { return {owner_, inside}; }

  struct place_in_file {
    std::shared_ptr<const descriptor> source;
    std::uint64_t offset;
  };
  /// For another process to map. Nothing if the bytes are only in memory, or their `file` is gone.
  std::optional<place_in_file> place() const;

  /// Says that these bytes have been read, so that a mapped file need not stay in memory. They can
  /// still be read again.
  void done_with(std::uint64_t offset, std::uint64_t length) const;

 private:
  std::shared_ptr<storage> owner_;
  std::string_view bytes_;
};

/// A file, a pipe or standard input, just opened.
struct file {
  std::string label;             ///< for messages; safe to print
  std::string stem;              ///< the name of its array if it has only one
  std::string head;              ///< the first few thousand bytes
  byte_reader read;              ///< from the first byte on
  std::optional<region> mapped;  ///< absent for a pipe and for an empty file
  bool is_pipe = false;

  /// Every byte, spooled if the file is not mapped.
  region contents(progress& monitor) const;
};

/// `-` is standard input. `monitor` must outlive the result.
file open_file(const std::string& path, progress& monitor);

/// All that `read` gives: in memory if that is little, and otherwise in a temporary file.
region spool(const byte_reader& read, std::string_view label, progress& monitor);

/// Reads to the end and keeps nothing. `size` is for progress, and 0 if unknown.
void drain(const byte_reader& read, std::uint64_t size, progress& monitor);

/// The next `size` bytes of `read`; fewer is an error. `at_end` runs once, when more are asked for.
byte_reader read_exactly(byte_reader read, std::uint64_t size, std::string label,
                         std::function<void()> at_end);

/// Throws the error for an input that has `present` bytes where it promised more.
[[noreturn]] void fail_truncated(std::string_view label, std::uint64_t promised,
                                 std::uint64_t present);

}  // namespace sumscope::io
