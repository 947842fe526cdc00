#include "state/option_labels.hpp"

#include <fmt/format.h>

#include <map>

#include "base/option_text.hpp"
#include "state/setup.hpp"
#include "strings.hpp"

namespace sumscope::gui {

std::string optionLabel(std::string_view key, std::string_view value) {
  static const std::map<std::string_view, std::string_view> labels = {
      {"accumulate", "Accumulate"},
      {"against", "Second run at"},
      {"at", "Conditions"},
      {"axis", "Axis"},
      {"backend", "Backend"},
      {"bias", "Bias"},
      {"bias-select", "Its tensor"},
      {"by", "By key"},
      {"code", "Language"},
      {"convert", "Storage"},
      {"data", "Data"},
      {"ddof", "ddof"},
      {"ignore", "Ignore"},
      {"max-error", "Error budget, absolute"},
      {"max-ulp", "Error budget, in ulps"},
      {"op", "Compute"},
      {"round-to", "Result"},
      {"same-across", "Must not matter"},
      {"seed", "Seed"},
      {"steps", "Steps"},
      {"strategy", "Strategies"},
      {"target", "Runs on"},
      {"thorough", "Thorough"},
      {"timings", "GPU times from a file"},
      {"value", "Printed values"},
      {"transposed", "Transpose the input"},
      {"window", "Window"},
      {"with-transposed", "Transpose that"},
      {"with", "With"},
      {"with-select", "Its tensor"}};
  if (const auto found = labels.find(key); found != labels.end()) {
    return fmt::format("“{}{}{}”", found->second, value.empty() ? "" : ": ", value);
  }
  // The fields for reading are labelled as the command line's flags.
  if (key == "no-header") return command_line_spelling("header", "no");
  const bool hasField = readingFlags().contains(qs(key));
  return (hasField ? "" : "the command line's ") + command_line_spelling(key, value);
}

}  // namespace sumscope::gui
