#pragma once

#include "io/binary/catalogue.hpp"

namespace sumscope::io {

/// A zip file read through libzip. Copies share the open archive.
class zip_archive {
 public:
  /// The archive's offsets count from the start of `bytes`, but the first `before` of them are no
  /// part of it. Throws `error` if the directory cannot be read, or its members overlap.
  zip_archive(const region& bytes, std::string label, std::uint64_t before = 0);

  /// Of the whole archive, in bytes.
  std::uint64_t size() const;

  /// Of the members, in the archive's order.
  const std::vector<std::string>& names() const;
  /// "file.npz: member 'x.npy'", for messages.
  std::string label_of(std::size_t member) const;

  /// The member's full size. Throws `error` if the archive could not hold that much, or if the
  /// member is encrypted, or neither stored nor deflated.
  std::uint64_t size_of(std::size_t member) const;

  /// Reads the member from its start. Reading on to the end checks its size and CRC.
  byte_reader open(std::size_t member) const;

  /// The member after its first `skip` bytes, in place if it is not compressed.
  std::shared_ptr<byte_source> source_of(std::size_t member, std::uint64_t skip = 0) const;

 private:
  /// The bytes of a member that is not compressed, unchecked.
  std::optional<region> stored_bytes(std::size_t member) const;
  byte_reader open_through_libzip(std::size_t member) const;

  struct state;
  std::shared_ptr<state> state_;
};

/// Throws the error for bytes in which no whole archive was found.
[[noreturn]] void fail_as_zip(const region& bytes, std::string_view label,
                              std::string_view reason = "its directory cannot be found");

}  // namespace sumscope::io
