#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/number_text.hpp"
#include "console.hpp"
#include "io/generator.hpp"
#include "layout.hpp"
#include "options.hpp"
#include "strategy/library.hpp"
#include "study/json.hpp"

namespace sumscope::cli {
namespace {

std::string strategies_text() {
  table_rows lines;
  table_rows libraries;
  for (const strategy_info& info : all_strategies()) {
    std::vector<std::string_view> depends;
    for (const condition c : info.depends_on.members()) depends.push_back(name_of(c));
    std::string order(info.summary);
    for (const parameter& p : info.parameters) order += fmt::format("; {} is {}", p.key, p.allowed);
    if (info.library != nullptr) order += ". " + evidence_text(*info.library);
    (info.library != nullptr ? libraries : lines)
        .push_back({strategy::parse(info.name).text(),
                    depends.empty() ? "nothing" : fmt::format("{}", fmt::join(depends, ",")),
                    order});
  }
  return "Strategies, for --strategy. Each guarantees the same bits under every condition not "
         "named,\nbut only exact keeps them if each rank is to add a shard.\n" +
         table({{"name and defaults"}, {"bits depend on"}, {"order"}}, lines, "  ") +
         "\nSimulated libraries on x86-64, also for --strategy. Any version or type not named is "
         "unconfirmed.\n" +
         table({{"name and defaults"}, {"bits depend on"}, {"order"}}, libraries, "  ");
}

std::string conditions_text() {
  table_rows lines;
  for (const condition_info& c : all_conditions()) {
    lines.push_back({std::string(c.name), std::string(c.meaning)});
  }
  return "Conditions, for --at\n" + table({{""}, {""}}, lines, "  ");
}

std::string generators_text() {
  table_rows lines;
  for (const io::generator_info& g : io::generators()) {
    lines.push_back({fmt::format("{},{}", g.name, g.parameters), std::string(g.summary)});
  }
  return "Generators, for generate and for gen: inputs. Each also takes seed=, and n= or "
         "shape=3x4.\n" +
         table({{""}, {""}}, lines, "  ");
}

std::string types_text() {
  table_rows lines;
  for (const dtype type : all_dtypes) {
    const format f = format_of(type);
    lines.push_back({std::string(name_of(type)), std::to_string(f.precision),
                     fmt::format("{:.5g}", to_double(f.infinity() - 1, type)),
                     std::string(name_of(default_accumulator(type)))});
  }
  return "Types, for --dtype, --convert, --accumulate and --round-to\n" +
         table({{"name"}, {"significant bits"}, {"largest"}, {"usual accumulator"}}, lines, "  ");
}

}  // namespace

command list_command() {
  const auto json = std::make_shared<bool>();
  return {"list",
          "List the strategies, conditions, generators and types",
          "  sumscope list\n  sumscope list --json",
          {json_option(*json)},
          [json](console& terminal) {
            terminal.print(*json ? study::catalogue_json()
                                 : fmt::format("{}\n{}\n{}\n{}", strategies_text(),
                                               conditions_text(), generators_text(), types_text()));
            return exit_status::done;
          }};
}

}  // namespace sumscope::cli
