// The files that an index refers to.
#pragma once

#include "io/file.hpp"

namespace sumscope::io {

/// Throws `error` if the index has no path, so that its shards cannot be found.
std::string folder_of_index(const file& index, const request& wanted);

/// Throws `error`, starting with `index`, unless `name` is that of a file within `folder`.
std::string path_of_shard(const std::string& folder, const std::string& name,
                          std::string_view index);

}  // namespace sumscope::io
