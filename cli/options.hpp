// The options that the commands on data share.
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

option json_option(bool& json);

/// Throws `error`, naming the option.
dtype type_named(std::string_view name, std::string_view option_name);

}  // namespace sumscope::cli
