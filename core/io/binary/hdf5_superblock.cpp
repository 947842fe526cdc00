#include "io/binary/hdf5_superblock.hpp"

#include <algorithm>

namespace sumscope::io {

std::optional<hdf5_superblock> find_hdf5_superblock(std::string_view bytes) {
  hdf5_superblock found;
  while (!bytes.substr(found.offset).starts_with("\x89HDF\r\n\x1a\n")) {
    found.offset = std::max<std::uint64_t>(2 * found.offset, 512);
    if (found.offset >= bytes.size()) return std::nullopt;
  }
  const std::string_view block = bytes.substr(found.offset);
  const auto number_at = [&](std::size_t place, std::size_t size) {
    std::uint64_t number = 0;
    if (place < block.size()) {
      block.copy(reinterpret_cast<char*>(&number), std::min(size, sizeof number), place);
    }
    return number;
  };
  const std::uint64_t version = number_at(8, 1);
  found.has_checksums = version >= 2;
  // In every version, the first address is the base and the third is the end. A block that was put
  // in front later moves both.
  const std::size_t width = number_at(version < 2 ? 13 : 9, 1);
  const std::size_t first = version == 0 ? 24 : version == 1 ? 28 : 12;
  found.end = number_at(first + 2 * width, width) - number_at(first, width) + found.offset;
  return found;
}

}  // namespace sumscope::io
