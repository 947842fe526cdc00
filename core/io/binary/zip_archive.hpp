#pragma once

#include "io/binary/catalogue.hpp"

namespace sumscope::io {

/// A zip file read through libzip. Copies share the open archive.
class zip_archive {
 public:
  /// Throws `error` if the directory cannot be read, or its members overlap.
  zip_archive(const region& bytes, std::string label);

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

}  // namespace sumscope::io
