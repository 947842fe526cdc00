// What `doctor --json` prints.
#include "base/number_text.hpp"
#include "os/machine.hpp"
#include "report/doctor/doctor.hpp"
#include "report/json/parts.hpp"

namespace sumscope::report {
namespace {

json card_json(const doctor::card_report& found) {
  json trials = json::array();
  for (const doctor::card_trial& t : found.trials) {
    trials.push_back({{"kernel", t.kernel},
                      {"dtype", name_of(t.type)},
                      {"conditions", conditions_json(t.at)},
                      {"count", t.count},
                      {"runs", t.runs},
                      {"distinct", t.distinct},
                      {"ns_per_element", or_null(t.ns_per_element)},
                      {"times_cub", or_null(t.times_cub)}});
  }
  return {{"name", name_json(found.details.name)},
          {"arch", "sm_" + std::to_string(found.card.architecture)},
          {"sms", found.card.sms},
          {"memory_bytes", found.details.memory_bytes},
          {"l2_bytes", found.card.l2_bytes},
          {"driver", found.details.driver},
          {"runtime", found.details.runtime},
          {"cub", found.cub_version},
          {"notes", found.notes},
          {"trials", trials}};
}

}  // namespace

std::string checks_json(const std::vector<doctor::kernel_check>& checks,
                        const std::optional<doctor::card_report>& gpu) {
  const machine m = describe_machine();
  json out = {{"schema", results_schema},
              {"machine", machine_json()},
              {"rounding", m.rounding},
              {"flushes_subnormals", m.flushes_subnormals},
              {"ok", true},
              {"checks", json::array()}};
  for (const doctor::kernel_check& c : checks) {
    if (!c.mismatches.empty()) out["ok"] = false;
    out["checks"].push_back({{"strategy", c.strategy},
                             {"backend", name_of(c.where)},
                             {"cases", c.cases},
                             {"mismatches", c.mismatches}});
  }
  if (gpu) out["gpu"] = card_json(*gpu);
  return out.dump(2) + '\n';
}

}  // namespace sumscope::report
