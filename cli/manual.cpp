// Writes the man pages and the completion for bash, from the table of commands, into a folder.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "base/text.hpp"
#include "operation/operation.hpp"
#include "os/machine.hpp"
#include "parser.hpp"
#include "strategy/strategy.hpp"

namespace sumscope::cli {
namespace {

// As lines that roff takes for text, with the characters that a shell needs.
std::string roff(std::string_view text) {
  std::string out;
  for (const std::string_view line : split(text, '\n')) {
    out += "\\&";
    for (const char c : line) {
      out += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : std::string(1, c);
    }
    out += '\n';
  }
  return out;
}

std::string page_start(const std::string& name, std::string_view summary, std::string_view usage) {
  return fmt::format(
      ".TH {} 1 \"\" \"sumscope {}\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}", name,
      version(), name, summary, roff(usage));
}

std::string entry(const std::string& term, std::string_view meaning) {
  return ".TP\n.B " + roff(term) + roff(meaning);
}

std::string page_of(const command& c) {
  std::string usage = "sumscope " + c.name + " [OPTIONS]";
  std::vector<std::pair<std::string, std::string>> groups;
  for (const option& o : c.options) {
    if (o.is_positional()) usage += ' ' + usage_of(o);
    const std::string title = o.is_positional() ? "Arguments" : o.group;
    auto group = std::ranges::find(groups, title, [](const auto& each) { return each.first; });
    if (group == groups.end()) group = groups.emplace(group, title, "");
    const bool takes_value = !o.is_positional() && !o.placeholder.empty();
    group->second += entry(names_of(o) + (takes_value ? ' ' + o.placeholder : ""), o.help);
  }
  if (c.take_rest) usage += " -- COMMAND...";
  std::string page = page_start("sumscope-" + c.name, c.summary, usage);
  for (auto& [title, entries] : groups) {
    for (char& letter : title) letter = static_cast<char>(std::toupper(letter));
    page += fmt::format(".SH {}\n{}", title, entries);
  }
  return page + ".SH EXAMPLES\n.nf\n" + roff(c.examples) + ".fi\n.SH SEE ALSO\n.BR sumscope (1)\n";
}

std::string page_of(std::span<const command> all) {
  const program& about = sumscope_program;
  std::string page =
      page_start(about.name, about.summary, "sumscope COMMAND [OPTIONS]") + ".SH COMMANDS\n";
  for (const command& c : all) page += entry("sumscope-" + c.name + "(1)", c.summary);
  return page + ".SH DESCRIPTION\n.nf\n" + roff(about.overview) + ".fi\n";
}

std::string completion_of(std::span<const command> all) {
  std::string names;
  std::string flags;
  for (const command& c : all) {
    names += ' ' + c.name;
    flags += fmt::format("    {}:*:-*) words='--help", c.name);
    for (const option& o : c.options) flags += o.is_positional() ? "" : " --" + o.key;
    flags += "' ;;\n";
  }
  std::string strategies;
  for (const strategy_info& row : all_strategies()) strategies.append(" ").append(row.name);
  std::string operations;
  for (const operation_info& row : all_operations()) operations.append(" ").append(row.name);
  return fmt::format(R"(_sumscope() {{
  local words=
  case ${{COMP_WORDS[1]}}:$3:$2 in
    *:--strategy:*) words='{}' ;;
    *:--op:*) words='{}' ;;
{}  esac
  ((COMP_CWORD > 1)) || words='--help --version{}'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _sumscope sumscope
)",
                     strategies, operations, flags, names);
}

bool write_manual(const std::filesystem::path& folder) {
  const std::vector<command> all = commands::all_commands();
  std::filesystem::create_directories(folder / "man1");
  const auto write = [&](const std::string& name, const std::string& text) {
    return (std::ofstream(folder / name) << text << std::flush).good();
  };
  return write("man1/sumscope.1", page_of(all)) &&
         std::ranges::all_of(all,
                             [&](const command& c) {
                               return write("man1/sumscope-" + c.name + ".1", page_of(c));
                             }) &&
         write("sumscope", completion_of(all));
}

}  // namespace
}  // namespace sumscope::cli

int main(int argc, char** argv) {
  return argc == 2 && sumscope::cli::write_manual(argv[1]) ? 0 : 1;
}
