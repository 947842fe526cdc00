// The options that several commands share.
#pragma once

#include "command.hpp"
#include "study/checkpoint.hpp"
#include "study/options.hpp"

namespace sumscope::cli {

/// An option whose values `study::set_option` writes to `target`.
template <class Target>
option option_for(Target& target, const char* name, const char* placeholder, std::string help,
                  bool repeats = false) {
  return {name, placeholder, std::move(help),
          [&target, name](word v) { study::set_option(target, name, v); }, repeats};
}

option json_option(bool& json);

/// Appends `more`, to be listed under `heading` in the help.
void add_group(std::vector<option>& options, const char* heading, std::vector<option> more);

/// --select, --dtype and the others that say how to read a file.
std::vector<option> reading_options(io::request& in);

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

/// For fingerprint, diff and repeat.
struct comparing_settings {
  io::request reading;
  study::selection wanted;
  bool json = false;
};

/// --select, --ignore, --json and the options for reading, which write to `settings`.
void add_comparing_options(std::vector<option>& options, comparing_settings& settings);

}  // namespace sumscope::cli
