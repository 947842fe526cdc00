// The options that several commands share.
#pragma once

#include "command/command.hpp"
#include "command/options.hpp"
#include "compare/checkpoint.hpp"

namespace sumscope::compare {
struct repeat_request;
}  // namespace sumscope::compare

namespace sumscope::commands {

option json_option(bool& json);
option output_option(const char* help, std::string& path);

/// Appends `more`, to be listed under `heading` in the help.
void add_group(std::vector<option>& options, const char* heading, std::vector<option> more);

/// For the commands on data.
struct shared_settings {
  io::request input;
  study::question asked;
  bool json = false;
};

/// INPUT and the shared options, which write to `settings`. `strategies` says what is used when
/// none is named. A command that `abridges` its work on a large input also gets --thorough.
std::vector<option> shared_options(shared_settings& settings, std::string_view strategies,
                                   bool abridges = false);

/// For repeat and locate. They write to `asked`.
option runs_option(compare::repeat_request& asked);
option environment_option(compare::repeat_request& asked);

/// For fingerprint, diff and repeat.
struct comparing_settings {
  io::request reading;
  compare::selection wanted;
  bool json = false;
};

/// --select, --ignore, --json and the options for reading, which write to `settings`.
void add_comparing_options(std::vector<option>& options, comparing_settings& settings);

}  // namespace sumscope::commands
