// What a verdict rests on, beyond the figures of its report.
#pragma once

#include "compare/sizing.hpp"

namespace sumscope::compare {

struct folder_grounds {
  std::size_t checkpoints = 0;  ///< among the report's steps, before the other files that differ
  bool weights_part = false;
  std::size_t same_files = 0;
  std::vector<std::string> changed_files;  ///< quoted
  std::vector<std::string> changed_logs;   ///< quoted
  std::vector<std::string> set_aside;      ///< over all the steps
};

struct grounds {
  measured_pair pair;
  std::optional<history> past;
  sizing sized;
  std::optional<folder_grounds> folders;
};

}  // namespace sumscope::compare
