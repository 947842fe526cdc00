// A command is data: its help, its options and what it does. Only parser.cpp sees the parser.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sumscope::cli {

class console;

enum class exit_status : std::uint8_t { done = 0, no = 1, bad_input = 2, interrupted = 130 };

/// What an option is given.
using word = const std::string&;

struct option {
  std::string names;  ///< `-o,--output`, or a bare word for a required positional argument
  /// For its value in the help. Empty for a flag, which takes none. In brackets if the value may be
  /// left out; the next word is then taken for it only where the command has its argument besides.
  std::string placeholder;
  std::string help;
  /// Called with each value, or with an empty one for a flag. May throw `error`.
  std::function<void(word)> take;
  bool repeats = false;
  std::string group = "Options";

  bool is_positional() const { return !names.starts_with('-'); }
};

struct command {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<option> options;
  /// Owns whatever the options write to.
  std::function<exit_status(console&)> run;
  /// If set, this is given the words after `--`, which the parser then never sees.
  std::function<void(std::vector<std::string>)> take_rest = {};
};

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

/// Throws `error` for bad usage.
invocation parse(std::span<const command> commands, int argc, const char* const* argv,
                 const program& about = sumscope_program);

}  // namespace sumscope::cli
