#include "parser.hpp"

#include <CLI/CLI.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "help.hpp"
#include "os/machine.hpp"

namespace sumscope::cli {
namespace {

constexpr const char* overview =
    R"(INPUT is a file (NumPy, safetensors, PyTorch, Keras, text or raw), - for stdin, or a generator.

Examples:
  sumscope sum data.csv --select price
  sumscope analyze model.safetensors --select '*.0.output.dense.weight'
  sumscope analyze gen:normal,n=1e6,seed=1
  sumscope analyze --help

Exit status: 0 done, 1 the answer is no, 2 bad usage or input, 130 interrupted.)";

bool value_is_optional(const option& o) { return o.placeholder.starts_with('['); }

CLI::Option* declare(CLI::App& app, const option& o) {
  if (o.placeholder.empty()) return app.add_flag(names_of(o))->disable_flag_override();
  CLI::Option* added = app.add_option(names_of(o))->type_name(o.placeholder);
  if (o.repeats) added->take_all();
  if (o.repeats && o.is_positional()) added->allow_extra_args();
  if (value_is_optional(o) && !o.is_positional()) added->expected(0, 1);
  return added;
}

using declarations = std::vector<std::pair<CLI::Option*, const option*>>;

// In `sweep --csv data.npy`, the word that --csv took is the missing argument.
void require_argument(const declarations& declared) {
  for (const auto& [argument, a] : declared) {
    if (!a->is_positional() || value_is_optional(*a) || argument->count() != 0) continue;
    for (const auto& [parsed, o] : declared) {
      if (!value_is_optional(*o) || parsed->count() == 0 || parsed->results()[0].empty()) continue;
      argument->add_result(parsed->results()[0]);
      parsed->clear();
      parsed->add_result("");
    }
    if (argument->count() == 0) throw CLI::RequiredError(a->key);
  }
}

// The parser would only say that a command is required.
void require_command(std::span<const command> commands, std::string_view word,
                     const program& about) {
  std::vector<std::string> names;
  for (const command& c : commands) names.push_back(c.name);
  if (word.starts_with('-') || std::ranges::find(names, word) != names.end()) return;
  throw error((word.empty() ? "a command is required" : "unknown command " + quote(word)) +
              ": choose " + join_words(names, "or") + ", or see " + about.name + " --help");
}

/// Returns how many words are left for the parser.
int hand_over_rest(std::span<const command> commands, int argc, const char* const* argv) {
  const auto chosen = std::ranges::find(commands, argv[1], &command::name);
  if (chosen == commands.end() || !chosen->take_rest) return argc;
  const char* const* mark = std::find(argv, argv + argc, std::string_view("--"));
  if (mark != argv + argc) chosen->take_rest({mark + 1, argv + argc});
  return static_cast<int>(mark - argv);
}

}  // namespace

const program sumscope_program{
    "sumscope", "How wrong is a floating-point sum, what makes it change, and what should you use?",
    overview};

std::string names_of(const option& o) {
  if (o.is_positional()) return o.key;
  return (o.letter != 0 ? std::string{'-', o.letter, ','} : "") + "--" + o.key;
}

std::string usage_of(const option& o) { return value_is_optional(o) ? o.placeholder : o.key; }

invocation parse(std::span<const command> commands, int argc, const char* const* argv,
                 const program& about) {
  const std::string name = about.name;
  require_command(commands, argc > 1 ? argv[1] : "", about);
  CLI::App app("", name);
  app.set_version_flag("--version", name + ' ' + std::string(version()));
  app.require_subcommand(0, 1);

  std::map<std::string, declarations> declared;
  for (const command& c : commands) {
    CLI::App& sub = *app.add_subcommand(c.name);
    for (const option& o : c.options) declared[c.name].emplace_back(declare(sub, o), &o);
  }

  try {
    app.parse(hand_over_rest(commands, argc, argv), argv);
    for (const CLI::App* sub : app.get_subcommands()) require_argument(declared[sub->get_name()]);
  } catch (const CLI::CallForVersion& version) {
    return {nullptr, std::string(version.what()) + '\n'};
  } catch (const CLI::CallForHelp&) {
    const auto chosen = std::ranges::find_if(
        commands, [&](const command& c) { return app.got_subcommand(c.name); });
    return {nullptr, chosen == commands.end() ? help_of(about, commands) : help_of(about, *chosen)};
  } catch (const CLI::ParseError& failure) {
    const auto chosen = app.get_subcommands();
    throw error(printable(failure.what()) + "; see " + name + ' ' +
                (chosen.empty() ? "" : chosen.front()->get_name() + ' ') + "--help");
  }
  for (const command& c : commands) {
    if (!app.got_subcommand(c.name)) continue;
    for (const auto& [parsed, o] : declared[c.name]) {
      for (const std::string& value : parsed->results())
        o->take({o->key, o->placeholder.empty() ? std::string_view() : value});
    }
    return {&c, ""};
  }
  throw error("a command is required; see " + name + " --help");
}

}  // namespace sumscope::cli
