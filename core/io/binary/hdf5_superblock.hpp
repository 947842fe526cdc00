#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sumscope::io {

/// Where an HDF5 file starts and ends among the bytes that hold it.
struct hdf5_superblock {
  std::uint64_t offset = 0;  ///< What comes before is the user's.
  std::uint64_t end = UINT64_MAX;
  bool has_checksums = true;
};

/// Nothing unless the signature is at 0, 512, 1,024 or a later power of two.
std::optional<hdf5_superblock> find_hdf5_superblock(std::string_view bytes);

}  // namespace sumscope::io
