#include <nlohmann/json.hpp>

#include "base/number_text.hpp"
#include "report/json/parts.hpp"
#include "report/json/results.hpp"
#include "report/sweep/sweep.hpp"
#include "study/sweep/summary.hpp"

namespace sumscope::report {
namespace {

json summary_json(const strategy_summary& s, const input_report& input) {
  json effects = json::object();
  for (const auto& [varied, seen] : s.effects)
    effects[std::string(name_of(varied))] = name_of(seen);
  json moved_by = json::array();
  for (const condition c : s.having(effect::moved)) moved_by.push_back(name_of(c));
  json out = {{"strategy", s.strategy},
              {"rows", s.rows.size()},
              {"runs", s.runs},
              {"simulated_runs", s.simulated_runs},
              {"distinct", s.distinct},
              {"guaranteed", s.guaranteed},
              {"moved_by", moved_by},
              {"effects", effects},
              {"verdict", verdict_text(s)}};
  for (const char* key : {"min", "max", "range", "range_ulp", "std", "std_ulp", "stable",
                          "stable_digits", "worst_error", "worst_error_ulp", "ns_per_element"}) {
    out[key] = nullptr;
  }
  if (s.worst_row) {
    const deviation& worst = input.results[*s.worst_row].worst->error;
    out["min"] = shortest_text(s.outcomes.front().value, s.round_to);
    out["max"] = shortest_text(s.outcomes.back().value, s.round_to);
    out["range"] = shortest_text(s.range, dtype::f64);
    out["std"] = shortest_text(s.deviation, dtype::f64);
    if (s.range_ulps) out["range_ulp"] = *s.range_ulps;
    if (s.deviation_ulps) out["std_ulp"] = *s.deviation_ulps;
    out["stable"] = s.stable_text;
    out["stable_digits"] = s.stable_digits;
    out["worst_error"] = worst.absolute.text(error_digits);
    if (worst.ulps) out["worst_error_ulp"] = *worst.ulps;
    if (input.has_arrays()) out["slice"] = s.slice;
  }
  out["compared"] = {
      {"range_ulp", s.range_ulps ? json(*s.range_ulps * s.ulp_in_shared_ulps) : json()},
      {"worst_error_ulp", or_null(s.worst.ulps)}};
  if (s.median_row) out["ns_per_element"] = *input.results[*s.median_row].ns_per_element;
  return out;
}

}  // namespace

void write_sweep_json(const sweep_report& done, const byte_sink& sink) {
  json over = json::object();
  if (!done.over.lengths.empty()) over["n"] = done.over.lengths;
  if (!done.over.condition_numbers.empty()) over["cond"] = done.over.condition_numbers;
  for (const auto& [varied, settings] : done.over.dimensions)
    over[std::string(name_of(varied))] = settings;

  const auto input_extras = [&](std::size_t index) {
    const input_report& input = done.found.inputs[index];
    json out = json::object();
    if (const std::string_view cond = done.condition_number_of(index); !cond.empty())
      out["cond"] = cond;
    out["summary"] = json::array();
    for (const strategy_summary& s : summarize(input))
      out["summary"].push_back(summary_json(s, input));
    return out.dump();
  };
  write_json(done.found, sink,
             {json{{"complete", done.complete}, {"over", over}}.dump(), input_extras});
}

}  // namespace sumscope::report
