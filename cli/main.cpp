#include "base/failure.hpp"
#include "console.hpp"
#include "parser.hpp"

namespace sumscope::cli {
namespace {

exit_status run(int argc, const char* const* argv) {
  console terminal;
  try {
    const std::vector<command> commands = commands::all_commands();
    const invocation asked = parse(commands, argc, argv);
    if (asked.chosen != nullptr) return asked.chosen->run(terminal);
    terminal.print(asked.reply);
    return exit_status::done;
  } catch (const cancelled&) {
    return exit_status::interrupted;
  } catch (const std::exception& failure) {
    terminal.complain(message_for(failure));
  }
  return exit_status::bad_input;
}

}  // namespace
}  // namespace sumscope::cli

int main(int argc, char** argv) { return static_cast<int>(sumscope::cli::run(argc, argv)); }
