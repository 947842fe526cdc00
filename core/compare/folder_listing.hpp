// All that is in a run's folder, sorted by how it is to be compared.
#pragma once

#include <map>

#include "compare/checkpoint.hpp"

namespace sumscope::compare {

/// Paths within the folder, in natural order.
struct folder_listing {
  std::vector<std::string> checkpoints;  ///< without the shards that one of them covers
  std::vector<std::string> logs;
  std::vector<std::string> others;
  /// Those to nothing, and to folders within or around this one, with their targets. Any other link
  /// counts as what it leads to.
  std::map<std::string, std::string> links;

  /// Of all but the checkpoints, keeps what `patterns` name. No patterns name everything.
  void keep_others(const std::vector<std::string>& patterns);
};

/// Without the files that `wanted` ignores.
folder_listing list_folder(const std::string& folder, const selection& wanted, progress& monitor);

bool is_named_like_checkpoint(const std::string& path);

}  // namespace sumscope::compare
