// The options that set up a study. Every front end reads its user's text through these rows.
#pragma once

#include "command/command.hpp"
#include "study/results.hpp"

namespace sumscope::study {
struct demands;
}  // namespace sumscope::study

namespace sumscope::drift {
struct drift_question;
}  // namespace sumscope::drift

namespace sumscope::commands {

// The rows write to `into`, which must outlive them.
std::vector<option> options_for(io::request& into);
std::vector<option> options_for(study::question& into);
std::vector<option> options_for(study::demands& into);
std::vector<option> options_for(drift::drift_question& into);

/// Throws `error` if there is none.
option& option_named(std::vector<option>& options, std::string_view key);

template <class Target>
void set_option(Target& into, std::string_view key, std::string_view value) {
  std::vector<option> options = options_for(into);
  option_named(options, key).take({key, value});
}

dtype read_type(given value);

/// A finite number that is not negative.
double read_amount(given value);

}  // namespace sumscope::commands
