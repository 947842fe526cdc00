#include "command.hpp"
#include "console.hpp"
#include "study/failure.hpp"

namespace sumscope::cli {
namespace {

exit_status run(int argc, const char* const* argv) {
  console terminal;
  try {
    const command commands[] = {sum_command(),      analyze_command(), sweep_command(),
                                advise_command(),   explain_command(), fingerprint_command(),
                                diff_command(),     repeat_command(),  drift_command(),
                                generate_command(), list_command(),    doctor_command()};
    const invocation asked = parse(commands, argc, argv);
    if (asked.chosen != nullptr) return asked.chosen->run(terminal);
    terminal.print(asked.reply);
    return exit_status::done;
  } catch (const cancelled&) {
    return exit_status::interrupted;
  } catch (const std::exception& failure) {
    terminal.complain(study::message_for(failure));
  }
  return exit_status::bad_input;
}

}  // namespace
}  // namespace sumscope::cli

int main(int argc, char** argv) { return static_cast<int>(sumscope::cli::run(argc, argv)); }
