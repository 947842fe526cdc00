#include "command/command.hpp"

namespace sumscope::commands {

std::vector<command> all_commands() {
  return {sum_command(),     analyze_command(),     sweep_command(),    advise_command(),
          explain_command(), fingerprint_command(), diff_command(),     repeat_command(),
          locate_command(),  drift_command(),       generate_command(), list_command(),
          doctor_command()};
}

}  // namespace sumscope::commands
