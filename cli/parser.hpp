// From the words of a command line to a command with its options taken.
#pragma once

#include <span>

#include "command/command.hpp"

namespace sumscope::cli {

using commands::command;
using commands::exit_status;
using commands::option;

struct invocation {
  const command* chosen = nullptr;  ///< with its options taken
  std::string reply;                ///< otherwise the help or the version, to be printed
};

/// What the help says before and after the list of commands.
struct program {
  const char* name;
  const char* summary;
  const char* overview;
};

extern const program sumscope_program;

/// `-o,--output`, or the name of a positional argument.
std::string names_of(const option& o);
/// A positional argument, as the line of usage shows it.
std::string usage_of(const option& o);

/// Throws `error` for bad usage.
invocation parse(std::span<const command> commands, int argc, const char* const* argv,
                 const program& about = sumscope_program);

}  // namespace sumscope::cli
