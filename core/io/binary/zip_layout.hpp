// Which bytes of a file a zip archive takes up. libzip does not tell, and passes over the rest.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace sumscope::io {

struct zip_layout {
  std::uint64_t origin = 0;  ///< what the archive's offsets count from
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::string_view comment;
  /// The stretches between `start` and `end` that belong to no member and not to the directory.
  std::vector<std::string_view> gaps;
};

/// The last archive in `bytes`, if one ends within 64 KiB of their end.
std::optional<zip_layout> last_archive_in(std::string_view bytes);

}  // namespace sumscope::io
