#include "command/command.hpp"

namespace sumscope::commands {

command sum_command();
command analyze_command();
command sweep_command();
command advise_command();
command explain_command();
command fingerprint_command();
command diff_command();
command repeat_command();
command drift_command();
command generate_command();
command list_command();
command doctor_command();

std::vector<command> all_commands() {
  return {sum_command(),     analyze_command(),     sweep_command(), advise_command(),
          explain_command(), fingerprint_command(), diff_command(),  repeat_command(),
          drift_command(),   generate_command(),    list_command(),  doctor_command()};
}

}  // namespace sumscope::commands
