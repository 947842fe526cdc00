#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/progress.hpp"

namespace sumscope {

struct process_result {
  std::string failure;  ///< "exited with status 3"; empty if it succeeded
  double seconds = 0;
  bool left_processes = false;
};

/// Runs `command` with no shell and no input, in a process group of its own, and waits for it.
/// Its standard output goes to the new file `output`, or to standard error if that is empty. If
/// `monitor` throws, the group is ended first. Throws `error` if the command cannot be started
/// or its output cannot be written.
process_result run_process(const std::vector<std::string>& command,
                           const std::vector<std::pair<std::string, std::string>>& environment,
                           const std::string& output, progress& monitor);

/// Replaces this process with `command`. Throws `error` if that cannot be started.
[[noreturn]] void become(std::vector<std::string> command);

}  // namespace sumscope
