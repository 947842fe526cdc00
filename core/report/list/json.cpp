// What `list --json` prints.
#include "base/number_text.hpp"
#include "io/generator.hpp"
#include "report/json/parts.hpp"
#include "report/list/list.hpp"
#include "strategy/library.hpp"

namespace sumscope::report {
namespace {

json strategy_json(const strategy_info& info) {
  json parameters = json::array();
  for (const parameter& p : info.parameters) {
    parameters.push_back({{"name", p.key}, {"default", p.initial}, {"allowed", p.allowed}});
  }
  json out = {{"name", info.name},
              {"summary", info.summary},
              {"parameters", parameters},
              {"depends_on", names_json(info.depends_on, true)},
              {"guarantee", names_json(info.depends_on, false)}};
  if (info.library != nullptr) out["evidence"] = evidence_text(*info.library);
  if (info.products != nullptr) out["only_for"] = {"dot", "matmul"};
  return out;
}

}  // namespace

std::string catalogue_json() {
  json out = {{"schema", results_schema}};
  for (const strategy_info& info : all_strategies())
    out["strategies"].push_back(strategy_json(info));
  for (const condition_info& c : all_conditions()) {
    out["conditions"].push_back({{"name", c.name}, {"summary", c.meaning}});
  }
  for (const io::generator_info& g : io::generators()) {
    out["generators"].push_back(
        {{"name", g.name}, {"summary", g.summary}, {"defaults", g.parameters}});
  }
  for (const dtype type : all_dtypes) {
    out["types"].push_back({{"name", name_of(type)},
                            {"precision", format_of(type).precision},
                            {"exponent_bits", format_of(type).exponent_bits},
                            {"accumulate", name_of(default_accumulator(type))}});
  }
  return out.dump(2) + '\n';
}

}  // namespace sumscope::report
