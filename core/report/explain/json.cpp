#include "base/number_text.hpp"
#include "report/explain/explain.hpp"
#include "report/json/parts.hpp"
#include "report/json/results.hpp"

namespace sumscope::report {
namespace {

json tally_json(const hit_count& t) { return {{"tried", t.trials}, {"matched", t.hits}}; }

json reading_json(const value_reading& r) {
  return {{"input", r.input},
          {"value", r.printed},
          {"verdict", name_of(r.alone)},
          {"error", r.error.absolute.text(error_digits)},
          {"error_ulp", or_null(r.error.ulps)},
          {"usual_error", r.usual_error},
          {"bound", or_null(r.bound)},
          {"orders", tally_json(r.orders)},
          {"shuffles", tally_json(r.shuffles)},
          {"as_far", tally_json(r.as_far)},
          {"last_bits", tally_json(r.nudges)}};
}

json match_json(const order_match& m) {
  const plan& first = m.plans.front();
  json settings = json::array();
  for (const plan& p : m.plans) settings.push_back(conditions_json(p.at));
  return {{"strategy", first.how.text()},
          {"library", m.library.empty() ? json() : json(m.library)},
          {"unconfirmed", or_null(m.doubt)},
          {"accumulate", name_of(first.types.accumulate)},
          {"round_to", name_of(first.types.round_to)},
          {"conditions", settings},
          {"conditions_tried", m.settings_tried}};
}

json explanation_json(const explanation& e, const explanation_words& words,
                      const input_report& first) {
  json out = {
      {"verdict", name_of(e.found)},    {"cause", e.cause ? json(name_of(*e.cause)) : json()},
      {"headline", words.headline},     {"values", json::array()},
      {"orders", tally_json(e.orders)}, {"chance", or_null(e.chance)},
      {"matches", json::array()},       {"findings", findings_json(words.findings)}};
  for (const value_reading& r : e.readings) {
    json& value = out["values"].emplace_back(reading_json(r));
    if (first.op.per_slice()) continue;
    value["slice"] = r.output;
    value["exact"] = r.truth.text(first.truth_digits());
  }
  for (const order_match& m : e.matches) out["matches"].push_back(match_json(m));
  return out;
}

}  // namespace

void write_explain_json(const explain_report& done, const byte_sink& sink) {
  json extra = {{"explained", done.explained()}, {"explanations", json::array()}};
  for (const explanation& e : done.explanations)
    extra["explanations"].push_back(
        explanation_json(e, put_in_words(e, done), done.data.inputs.front()));
  write_json(done.data, sink, {extra.dump(-1, ' ', false, json::error_handler_t::replace), {}});
}

}  // namespace sumscope::report
