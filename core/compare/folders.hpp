// Which files of two folders belong together, and in what order.
#pragma once

#include <string>
#include <vector>

#include "compare/diff.hpp"
#include "compare/step_names.hpp"

namespace sumscope::compare {

/// Paths within the two folders. One is empty where a step lacks the other's file.
struct file_pair {
  std::string a, b;
  std::string role;  ///< the same for a file's counterparts at other steps
};

/// The files and folders that have one step number, or one file that has none.
struct step_pair {
  std::string a, b;
  std::vector<file_pair> files;
  save_time time = {};
  counts unit = counts::unknown;
};

struct pairing {
  std::vector<step_pair> steps;  ///< earliest first
  std::vector<std::string> only_in_a, only_in_b;
  std::vector<file_pair> other_files;  ///< in both folders, but no checkpoints
  std::vector<file_pair> logs;
  std::vector<value_diff> links;  ///< those that were not followed, and differ
  bool by_position = false;
};

/// The steps are the checkpoints at any depth or, where neither folder has one, every file.
pairing pair_folders(const std::string& a, const std::string& b, const selection& wanted,
                     progress& monitor);

}  // namespace sumscope::compare
