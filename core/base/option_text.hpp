// Options in sentences. A sentence names an option by its key, such as `max-ulp`, and each front
// end spells that as its user would type it.
#pragma once

#include <string>
#include <string_view>

namespace sumscope {

/// `value` is empty where a sentence names the option alone.
using option_spelling = std::string (*)(std::string_view key, std::string_view value);

/// `--max-ulp` or `--max-ulp 4`.
std::string command_line_spelling(std::string_view key, std::string_view value);

/// Replaces the command line's spelling. A front end calls it before any work.
void spell_options_with(option_spelling spelling);

std::string option_text(std::string_view key, std::string_view value = {});

}  // namespace sumscope
