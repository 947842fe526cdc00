// The fields that `advise` adds to the shared JSON shape, which docs/advise.md defines.
#include <cmath>

#include "base/number_text.hpp"
#include "report/advise/parts.hpp"
#include "report/json/parts.hpp"
#include "report/json/results.hpp"

namespace sumscope::report {
namespace {

json error_json(const trial_error& e) {
  return {{"error", e.error.absolute.text(error_digits)},
          {"error_ulp", or_null(e.error.ulps)},
          {"conditions", conditions_json(e.at)},
          {"trials", e.trials},
          {"within_budget", e.holds}};
}

json speed_json(const std::optional<speed>& time) {
  return time ? json{{"ns_per_element", time->ns}, {"noise", time->noise}} : json();
}

json candidate_json(const candidate& c, const advice& a, const demands& wanted) {
  json harder = json::object();
  for (std::size_t i = 0; i < c.harder.size(); ++i) {
    harder[a.harder[i].name] = error_json(c.harder[i]);
  }
  return {{"strategy", c.what().how.text()},
          {"accumulate", name_of(c.what().types.accumulate)},
          {"qualifies", c.qualifies},
          {"verdict", verdict_text(c, a, wanted)},
          {"moves_with", names_json(c.moves_with, true)},
          {"worst", c.worst.trials != 0 ? error_json(c.worst) : json()},
          {"assurance", c.qualifies && wanted.budget ? json(name_of(c.basis)) : json()},
          {"cpu", speed_json(c.cpu)},
          {"gpu", speed_json(c.gpu)},
          {"harder", harder}};
}

json tolerance_json(const tolerances& all, const operation& op) {
  json found = json::array();
  for (const tolerance& t : all.found) {
    found.push_back({{"kind", t.rigorous ? "rigorous" : "empirical"},
                     {"orders", t.shallow ? "shallow" : "any"},
                     {"atol", t.absolute},
                     {"catches_above", t.catches_above},
                     {"share", t.share}});
    if (t.rigorous) continue;
    found.back()["sums"] = t.sums;
    found.back()["margin"] = empirical_margin;
  }
  return {{"accumulate", name_of(all.accumulator)},
          {"height", all.height},
          {"shallow", all.covered},
          {"tolerances", found},
          {"missing", all.missing ? json(missing_text(all, op)) : json()}};
}

json advice_json(const advice& a, const advice_report& done) {
  const demands& wanted = done.wanted;
  json out = {{"recommended", a.best() != nullptr ? json(a.best()->what().how.text()) : json()},
              {"by_speed", a.by_speed},
              {"findings", findings_json(advice_findings(done, a))}};
  for (const char* key : {"code", "candidates", "left_out", "harder"}) out[key] = json::array();
  for (const snippet& s : a.code) {
    out["code"].push_back(
        {{"language", name_of(s.written_in)}, {"dtype", name_of(s.storage)}, {"text", s.code}});
  }
  for (const candidate& c : a.candidates) out["candidates"].push_back(candidate_json(c, a, wanted));
  for (const omission& o : a.left_out) {
    out["left_out"].push_back(
        {{"strategies", o.strategies}, {"reason", reason_text(o.reason, wanted.where)}});
  }
  for (const harder_input& h : a.harder) {
    out["harder"].push_back({{"name", h.name}, {"generator", h.generator}, {"scale", h.scale}});
  }
  out["timings"] = !a.borrowed ? json()
                               : json{{"gpu", wanted.timings->gpu},
                                      {"input", a.borrowed->input},
                                      {"count", a.borrowed->count}};
  out["tolerance"] = a.tolerance ? tolerance_json(*a.tolerance, done.chosen.op) : json();
  return out;
}

}  // namespace

void write_advice_json(const advice_report& done, const byte_sink& sink) {
  const demands& wanted = done.wanted;
  json asked = {{"same_across", names_json(wanted.steady(), true)},
                {"max_ulp", nullptr},
                {"max_error", nullptr},
                {"target", name_of(wanted.where)}};
  if (wanted.same_in_any_batch) asked["same_across"].push_back("batch");
  if (wanted.budget) asked[wanted.absolute() ? "max_error" : "max_ulp"] = wanted.budget->limit;
  json whole = {{"demands", asked}};
  if (done.overall) whole["advice"] = advice_json(*done.overall, done);
  write_json(done.data, sink,
             {whole.dump(), [&](std::size_t input) {
                return json{{"advice", advice_json(done.inputs[input], done)}}.dump();
              }});
}

}  // namespace sumscope::report
