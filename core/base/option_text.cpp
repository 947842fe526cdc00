#include "base/option_text.hpp"

#include <atomic>

namespace sumscope {
namespace {

std::atomic<option_spelling> chosen_spelling = command_line_spelling;

}  // namespace

std::string command_line_spelling(std::string_view key, std::string_view value) {
  // A value such as -999 would be taken for an option.
  const char* separator = value.empty() ? "" : value.starts_with('-') ? "=" : " ";
  return std::string("--").append(key).append(separator).append(value);
}

void spell_options_with(option_spelling spelling) { chosen_spelling = spelling; }

std::string option_text(std::string_view key, std::string_view value) {
  return chosen_spelling.load()(key, value);
}

}  // namespace sumscope
