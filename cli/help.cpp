#include "help.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/text/layout.hpp"

namespace sumscope::cli {
namespace {

using report::padded;

std::string help_entry(const std::string& name, const std::string& meaning) {
  constexpr std::size_t column = 28;
  std::string text;
  std::string left = "  " + name + ' ';
  for (const std::string& line : report::wrap(meaning, report::page_width - column)) {
    text += padded(left, column) + line + '\n';
    left.clear();
  }
  return text;
}

std::string help_flag_entry() { return help_entry("-h,--help", "Show this help"); }

}  // namespace

std::string help_of(const program& about, std::span<const command> commands) {
  std::string listing;
  for (const command& c : commands) listing += help_entry(c.name, c.summary);
  return fmt::format("{}\nUsage: {} [OPTIONS] [COMMAND]\n\nOptions:\n{}{}\nCommands:\n{}\n{}\n",
                     about.summary, about.name, help_flag_entry(),
                     help_entry("--version", "Print the version"), listing, about.overview);
}

std::string help_of(const program& about, const command& chosen) {
  using section = std::pair<std::string, std::string>;
  std::vector<section> sections = {{"Arguments", ""}, {"Options", help_flag_entry()}};
  std::string text =
      fmt::format("{}\nUsage: {} {} [OPTIONS]", chosen.summary, about.name, chosen.name);
  for (const option& o : chosen.options) {
    if (o.is_positional()) {
      text += ' ' + usage_of(o);
      sections[0].second += help_entry(names_of(o), o.help);
      continue;
    }
    auto found = std::ranges::find(sections, o.group, &section::first);
    if (found == sections.end()) found = sections.emplace(found, o.group, "");
    found->second +=
        help_entry(names_of(o) + (o.placeholder.empty() ? "" : " ") + o.placeholder, o.help);
  }
  text += '\n';
  for (const auto& [title, entries] : sections) {
    if (!entries.empty()) text += fmt::format("\n{}:\n{}", title, entries);
  }
  return text + "\nExamples:\n" + chosen.examples + '\n';
}

}  // namespace sumscope::cli
