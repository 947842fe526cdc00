// The diagnosis in JSON, which docs/command-line.md defines.
#include "base/number_text.hpp"
#include "report/analyze/analyze.hpp"
#include "report/json/parts.hpp"
#include "report/json/results.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

json stall_json(const stall& s) {
  return {{"strategy", s.strategy}, {"accumulate", name_of(s.accumulator)},
          {"index", s.index},       {"value", shortest_text(s.value, s.accumulator)},
          {"terms", s.terms},       {"swallowed", s.swallowed}};
}

json overflow_json(const overflow_risk& risk) {
  return {{"accumulate", name_of(risk.accumulator)},
          {"reach", risk.reach.decimal(error_digits)},
          {"beyond_range", risk.beyond_range},
          {"strategies", risk.strategies},
          {"index", or_null(risk.index)}};
}

json sensitivity_json(const sensitivity& s) {
  json settings = json::array();
  json values = json::array();
  for (const auto& [setting, value] : s.outcomes) {
    settings.push_back(setting);
    values.push_back(shortest_text(value, s.round_to));
  }
  return {{"strategy", s.how.text()},
          {"condition", name_of(s.varied)},
          {"conditions", conditions_json(s.others)},
          {"backend", name_of(backend::model)},
          {"settings", settings},
          {"values", values},
          {"moves", s.spread != 0}};
}

json places_json(const input_report& input) {
  const error_places& at = *input.located;
  const result& r = input.results[at.result];
  const auto text = [](double value) { return shortest_text(value, dtype::f64); };
  json out = {{"strategy", r.what.how.text()},
              {"wrong", at.wrong},
              {"first_wrong", or_null(at.first_wrong)},
              {"stall", nullptr},
              {"outlier", nullptr}};
  for (const char* key : {"positions", "worst_keys", "contention"}) out[key] = json::array();
  if (const auto& s = at.stall) {
    out["stall"] = {{"index", s->first}, {"terms", s->terms}, {"value", r.text(0, s->value)}};
  }
  if (const auto& t = at.outlier) {
    out["outlier"] = {{"index", t->first},
                      {"value", shortest_text(t->value, input.info.type)},
                      {"count", t->outliers},
                      {"max_error", text(t->largest_error)},
                      {"max_error_without", text(t->error_without)}};
  }
  for (const output_stretch& s : at.stretches) {
    out["positions"].push_back({{"first", s.first},
                                {"count", s.count},
                                {"max_error", text(s.largest_error)},
                                {"wrong", s.count - s.correctly_rounded}});
  }
  for (const auto& [output, terms, error] : at.worst_keys) {
    out["worst_keys"].push_back({{"slice", output},
                                 {"terms", terms},
                                 {"error", error.absolute.text(error_digits)},
                                 {"error_ulp", or_null(error.ulps)}});
  }
  for (const contention_row& row : at.contention) {
    out["contention"].push_back({{"strategy", input.results[*at.racer].what.how.text()},
                                 {"runs", at.runs},
                                 {"min_terms", row.min_terms},
                                 {"max_terms", row.max_terms},
                                 {"outputs", row.outputs},
                                 {"moved", row.moved},
                                 {"median_range", text(row.median_range)},
                                 {"max_range", text(row.largest_range)}});
  }
  out["findings"] = findings_json(place_findings(input));
  out["recommended"] = json::array({"exact"});
  out["advice"] = findings_json(what_to_use_for_outputs(input));
  return out;
}

}  // namespace

json diagnosis_json(const input_report& input) {
  if (input.located) return places_json(input);
  const diagnosis& d = *input.diagnosed;
  const dtype storage = input.info.type;
  json out = {{"condition_number", d.condition_number ? json(d.condition_number->text(6)) : json()},
              {"trusted_digits", or_null(d.trusted_digits)}};
  for (const char* key : {"non_finite", "error_split", "overflow", "storage_type"}) out[key] = {};
  for (const char* key : {"suspect_codes", "stalls", "sensitivity"}) out[key] = json::array();
  if (const auto& found = d.non_finite) {
    out["non_finite"] = {
        {"nan", found->nans},
        {"inf", found->plus_infinities},
        {"minus_inf", found->minus_infinities},
        {"index", found->first_index},
        {"coordinates", coordinates(found->first_index, input.entries && !d.statistic.non_finite[0]
                                                            ? input.with->shape
                                                            : input.info.shape)}};
  }
  if (const auto& parts = d.split) {
    out["error_split"] = {
        {"strategy", parts->strategy},
        {"input", parts->input ? json(parts->input->decimal(error_digits)) : json()},
        {"accumulation", parts->accumulation.decimal(error_digits)},
        {"result_rounding", parts->result_rounding.decimal(error_digits)}};
  }
  if (d.overflow) out["overflow"] = overflow_json(*d.overflow);
  if (const auto& narrow = d.narrow) {
    out["storage_type"] = {{"naive", shortest_text(narrow->chained, storage)},
                           {"stall", narrow->stalled ? stall_json(*narrow->stalled) : json()},
                           {"rounded", shortest_text(narrow->rounded_back, storage)},
                           {"rounding_error", narrow->rounding_cost.absolute.text(error_digits)}};
  }
  for (const suspect_code& code : d.suspects) {
    out["suspect_codes"].push_back({{"value", code.spelling}, {"count", code.count}});
  }
  for (const stall& s : d.stalls) out["stalls"].push_back(stall_json(s));
  for (const sensitivity& s : d.sensitivities) out["sensitivity"].push_back(sensitivity_json(s));
  out["findings"] = findings_json(diagnosis_findings(input));
  out["recommended"] = json::array();
  for (const auto& place : {d.recommended.exact, d.recommended.fast}) {
    if (place) out["recommended"].push_back(input.results[*place].what.how.text());
  }
  out["advice"] = findings_json(what_to_use(input));
  return out;
}

}  // namespace sumscope::report
