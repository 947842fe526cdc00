// A command is data: its help, its options and what it does.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace sumscope::commands {

class terminal;

enum class exit_status : std::uint8_t { done = 0, no = 1, bad_input = 2, interrupted = 130 };

/// An option's value as the user wrote it. What cannot be read throws an `error` that names the
/// option.
struct given {
  std::string_view key;
  std::string_view text;

  [[noreturn]] void refuse(std::string_view allowed) const;
  std::uint64_t count(std::string_view allowed = "a whole number") const;
};

struct option {
  std::string key;  ///< `round-to`, or in capitals for a positional argument
  /// For its value in the help. Empty for a flag, which takes none. In brackets if the value may be
  /// left out; the next word is then taken for it only where the command has its argument besides.
  /// A positional argument that has one, in brackets, may itself be left out.
  std::string placeholder;
  std::string help;
  /// Called with each value, or with an empty one for a flag. May throw `error`.
  std::function<void(given)> take;
  bool repeats = false;
  std::string group = "Options";
  char letter = 0;  ///< its short form, if it has one

  bool is_positional() const { return key.front() <= 'Z'; }
};

struct command {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<option> options;
  /// Owns whatever the options write to.
  std::function<exit_status(terminal&)> run;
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
command locate_command();
command drift_command();
command generate_command();
command list_command();
command doctor_command();

/// The table of commands, in the order of the help. Each call gives them fresh settings.
std::vector<command> all_commands();

}  // namespace sumscope::commands
