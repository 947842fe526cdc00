#include "command/shared_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compare/repeat.hpp"

namespace sumscope::commands {

option json_option(bool& json) {
  return {"json", "", "Print JSON", [&](given) { json = true; }};
}

option output_option(const char* help, std::string& path) {
  return {.key = "output",
          .placeholder = "FILE",
          .help = help,
          .take = [&](given v) { path = v.text; },
          .letter = 'o'};
}

void add_group(std::vector<option>& options, const char* heading, std::vector<option> more) {
  for (option& o : more) options.emplace_back(std::move(o)).group = heading;
}

std::vector<option> shared_options(shared_settings& settings, std::string_view strategies,
                                   bool abridges) {
  std::vector<option> all = options_for(settings.asked);
  option_named(all, "strategy").help += fmt::format(". Default: {}", strategies);
  all.insert(all.begin(), {"INPUT", "INPUT",
                           "A file, - for standard input, or a generator such as gen:normal,n=1e6",
                           [&](given v) { settings.input.path = v.text; }});
  all.insert(std::ranges::find(all, "thorough", &option::key), json_option(settings.json));
  std::erase_if(all, [&](const option& o) { return o.key == "thorough" && !abridges; });
  add_group(all, "Reading", options_for(settings.input));
  return all;
}

option runs_option(compare::repeat_request& asked) {
  return {"runs", "N", "How many runs in all. Default: one for each value of --env, or 2",
          [&](given v) { asked.runs = v.count("a number"); }};
}

option environment_option(compare::repeat_request& asked) {
  return {"env", "NAME=A,B,...",
          "Give the runs these values of an environment variable in turn. Repeats",
          [&](given v) { asked.environment.push_back(compare::varied_variable::parse(v.text)); },
          true};
}

void add_comparing_options(std::vector<option>& options, comparing_settings& settings) {
  options.push_back({"select", "NAME",
                     "Only these tensors and values; * and ? are wildcards. Repeats",
                     [&](given v) { settings.wanted.select.emplace_back(v.text); }, true});
  options.push_back({"ignore", "NAME", "Leave these out, such as a time stamp. Repeats",
                     [&](given v) { settings.wanted.ignore.emplace_back(v.text); }, true});
  options.push_back(json_option(settings.json));
  std::vector<option> reading = options_for(settings.reading);
  // A comparison takes what is stored.
  std::erase_if(reading, [](const option& o) {
    return o.key == "select" || o.key == "convert" || o.key == "missing";
  });
  add_group(options, "Reading", std::move(reading));
}

}  // namespace sumscope::commands
