// What the commands on data share: their options, and how a report leaves the program.
#pragma once

#include "command.hpp"
#include "study/report.hpp"

namespace sumscope::cli {

struct shared_settings {
  io::request input;
  study::question asked;
  bool json = false;
};

/// INPUT and the shared options, which write to `settings`. `strategies` says what is used when
/// none is named.
std::vector<option> shared_options(shared_settings& settings, std::string_view strategies);

/// --select, --dtype and the others that say how to read a file.
std::vector<option> reading_options(io::request& in);

/// Writes the report's notes, and then the report as JSON or through `print_text`.
void present(const study::report& done, const shared_settings& settings, console& terminal,
             void (*print_text)(const study::report&, console&));

option json_option(bool& json);

/// Throws the error for a value that option `name` cannot take.
[[noreturn]] void refuse(std::string_view name, std::string_view allowed, std::string_view value);

/// Throws `error`, naming the option.
dtype type_named(std::string_view name, std::string_view option_name);

/// Nothing for `auto`. Throws `error`.
std::optional<backend> parse_backend(const std::string& value);

/// Takes one more `--at`. Throws `error`.
void add_conditions(conditions& at, const std::string& value);

}  // namespace sumscope::cli
