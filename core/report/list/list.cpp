#include "report/list/list.hpp"

#include <fmt/format.h>

#include "base/number_text.hpp"
#include "io/generator.hpp"
#include "strategy/library.hpp"

namespace sumscope::report {
namespace {

table strategies_table(bool libraries) {
  table shown{{{"name and defaults"}, {"bits depend on"}, {"order"}}, {}, 1};
  for (const strategy_info& info : all_strategies()) {
    if ((info.library != nullptr) != libraries) continue;
    std::string depends;
    for (const condition c : info.depends_on.members())
      depends.append(depends.empty() ? "" : ",").append(name_of(c));
    std::string order(info.summary);
    for (const parameter& p : info.parameters) order += fmt::format("; {} is {}", p.key, p.allowed);
    if (libraries) order += ". " + evidence_text(*info.library);
    shown.add({strategy::parse(info.name).text(), depends.empty() ? "nothing" : depends, order});
  }
  return shown;
}

}  // namespace

document catalogue_document() {
  table conditions{{{""}, {""}}, {}, 1};
  table generators = conditions;
  for (const condition_info& c : all_conditions())
    conditions.add({std::string(c.name), std::string(c.meaning)});
  for (const io::generator_info& g : io::generators()) {
    generators.add({fmt::format("{},{}", g.name, g.parameters), std::string(g.summary)});
  }
  table types{{{"name"}, {"significant bits"}, {"largest"}, {"usual accumulator"}}, {}, 1};
  for (const dtype type : all_dtypes) {
    const format f = format_of(type);
    types.add({std::string(name_of(type)), std::to_string(f.precision),
               fmt::format("{:.5g}", to_double(f.infinity() - 1, type)),
               std::string(name_of(default_accumulator(type)))});
  }
  document page;
  page.heading(
      "Strategies, for --strategy. Each guarantees the same bits under every condition not named, "
      "but only exact keeps them if each rank is to add a shard.");
  page.add(strategies_table(false)).new_section();
  page.heading(
      "Simulated libraries on x86-64, also for --strategy. Any version or type not named is "
      "unconfirmed.");
  page.add(strategies_table(true)).new_section();
  page.heading("Conditions, for --at").add(conditions).new_section();
  page.heading(
      "Generators, for generate and for gen: inputs. Each also takes seed=, and n= or shape=3x4.");
  page.add(generators).new_section();
  return page.heading("Types, for --dtype, --convert, --accumulate and --round-to").add(types);
}

}  // namespace sumscope::report
