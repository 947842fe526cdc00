#include "study/json.hpp"

#include <algorithm>
#include <cmath>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "io/generator.hpp"
#include "strategy/library.hpp"
#include "study/axis.hpp"
#include "study/json_parts.hpp"

namespace sumscope::study {
namespace {

constexpr int results_schema = 1;

json machine_json() {
  const machine m = describe_machine();
  return {{"sumscope", version()}, {"cpu", m.cpu},     {"system", m.system},
          {"simd", m.simd_widths}, {"cores", m.cores}, {"compiler", m.compiler}};
}

json card_json(const card_report& found) {
  json trials = json::array();
  for (const card_trial& t : found.trials) {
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

// The GPU is named only if it ran something, since waking its driver takes a while.
json machine_json(const report& done) {
  json out = machine_json();
  const bool used_gpu = std::ranges::any_of(done.inputs, [](const input_report& input) {
    return std::ranges::any_of(input.results,
                               [](const result& r) { return r.what.where == backend::cuda; });
  });
  if (used_gpu) out["gpu"] = printable(gpu::describe_card().name);
  return out;
}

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
  return {{"strategy", s.strategy},
          {"condition", name_of(s.varied)},
          {"conditions", conditions_json(s.others)},
          {"backend", name_of(backend::model)},
          {"settings", settings},
          {"values", values},
          {"moves", s.spread != 0}};
}

json diagnosis_json(const input_report& input) {
  const diagnosis& d = *input.diagnosed;
  const dtype storage = input.info.type;
  json out = {{"condition_number", d.condition_number ? json(d.condition_number->text(6)) : json()},
              {"trusted_digits", or_null(d.trusted_digits)}};
  for (const char* key : {"non_finite", "error_split", "overflow", "storage_type"}) out[key] = {};
  for (const char* key : {"stalls", "sensitivity"}) out[key] = json::array();
  if (const auto& found = d.non_finite) {
    out["non_finite"] = {{"nan", found->nans},
                         {"inf", found->plus_infinities},
                         {"minus_inf", found->minus_infinities},
                         {"index", found->first_index},
                         {"coordinates", coordinates(found->first_index, input.info.shape)}};
  }
  if (const auto& parts = d.split) {
    out["error_split"] = {{"strategy", parts->strategy},
                          {"input", parts->input.decimal(error_digits)},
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
  for (const stall& s : d.stalls) out["stalls"].push_back(stall_json(s));
  for (const sensitivity& s : d.sensitivities) out["sensitivity"].push_back(sensitivity_json(s));
  out["findings"] = findings_json(d.findings);
  out["recommended"] = d.recommended;
  out["advice"] = findings_json(d.advice);
  return out;
}

json heading_json(const input_report& input) {
  const io::description& info = input.info;
  json out = {{"name", name_json(info.name)}, {"dtype", name_of(info.type)},
              {"shape", info.shape},          {"count", info.count},
              {"skipped", info.skipped},      {"op", input.op_name()},
              {"axis", or_null(input.axis)}};
  if (input.stat.is_spread()) out["ddof"] = input.stat.ddof;
  if (input.with) out["with"] = name_json(input.with->name);
  if (input.truth) out["exact"] = input.truth->text(input.truth_digits());
  if (input.truth && input.axis) out["slice"] = input.worst_slice;
  out["source_type"] = info.source_type;
  out["rounded"] = info.rounded;
  if (info.source_sum) out["source_sum"] = info.source_sum->decimal(input.truth_digits());
  return out;
}

json plan_json(const plan& p) {
  return {{"strategy", p.how.text()},
          {"accumulate", name_of(p.types.accumulate)},
          {"round_to", name_of(p.types.round_to)},
          {"conditions", conditions_json(p.at)},
          {"backend", name_of(p.where)}};
}

json error_json(const slice_error& e, const input_report& input) {
  json out = {{"error", e.error.absolute.text(error_digits)},
              {"error_ulp", or_null(e.error.ulps)},
              {"correctly_rounded", e.error.correctly_rounded}};
  if (input.axis) {
    out["slice"] = e.slice;
    out["exact"] = e.truth.text(input.truth_digits());
  }
  return out;
}

json measures_json(const result& r, const input_report& input) {
  json out = json::object();
  if (r.worst) {
    out = error_json(*r.worst, input);
    out["bound"] = or_null(r.bound);
    out["ns_per_element"] = or_null(r.ns_per_element);
    if (input.axis) out["typical"] = error_json(r.typical.value_or(*r.worst), input);
  }
  if (const auto& t = r.timing) {
    out["timing"] = {{"spread", t->relative}, {"samples", t->samples}, {"noisy", t->noisy}};
  }
  if (r.reused) out["reused"] = true;
  out["depends_on"] = names_json(r.what.depends_on(), true);
  return out;
}

/// Lays the document out a result to a line. Every string that needs escaping goes through the
/// library; only the arrays of numbers, which can be huge, bypass it.
class report_writer {
 public:
  explicit report_writer(const byte_sink& sink) : sink_(sink) {}

  void write(const report& done, const json_extras& extras) {
    text_ = '{' + members({{"schema", results_schema},
                           {"machine", machine_json(done)},
                           {"notes", done.notes}});
    add_members(extras.report);
    text_ += ",\"inputs\":[";
    for (const input_report& input : done.inputs) {
      text_ += &input == done.inputs.data() ? "\n {" : ",\n {";
      text_ += members(heading_json(input)) + ",\"results\":[";
      for (const result& r : input.results) {
        text_ += &r == input.results.data() ? "\n  {" : ",\n  {";
        write_result(r, input);
      }
      text_ += ']';
      if (input.diagnosed) text_ += ",\n  \"diagnosis\":" + diagnosis_json(input).dump();
      if (extras.input) add_members(extras.input(&input - done.inputs.data()));
      text_ += '}';
    }
    sink_(text_ + "]}\n");
  }

 private:
  static std::string members(const json& object) {
    const std::string text = object.dump(-1, ' ', false, json::error_handler_t::replace);
    return text.substr(1, text.size() - 2);
  }

  void add_members(std::string_view object) {
    if (object.size() > 2) text_.append(",\n  ").append(object.substr(1, object.size() - 2));
  }

  void write_result(const result& r, const input_report& input) {
    text_ += members(plan_json(r.what));
    for (const bool hex : {false, true}) {
      text_ += hex ? ",\"hex\":" : ",\"value\":";
      if (input.axis) text_ += '[';
      for (const double& value : r.values) {
        text_ += &value == r.values.data() ? "\"" : ",\"";
        text_ += hex ? hex_text(value) : shortest_text(value, r.what.types.round_to);
        text_ += '"';
        if (text_.size() < 65536) continue;
        sink_(text_);
        text_.clear();
      }
      if (input.axis) text_ += ']';
    }
    text_ += ',' + members(measures_json(r, input)) + '}';
  }

  const byte_sink& sink_;
  std::string text_;
};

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
  return out;
}

}  // namespace

void write_json(const report& done, const byte_sink& sink, const json_extras& extras) {
  report_writer(sink).write(done, extras);
}

std::vector<std::pair<std::string, std::string>> machine_fields(const report& done) {
  std::vector<std::pair<std::string, std::string>> fields;
  const json described = machine_json(done);
  for (const auto& [key, value] : described.items()) {
    fields.emplace_back(key, value.is_string() ? value.get<std::string>()
                             : value.is_null() ? ""
                                               : value.dump());
  }
  return fields;
}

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

std::string checks_json(const std::vector<kernel_check>& checks,
                        const std::optional<card_report>& gpu) {
  const machine m = describe_machine();
  json out = {{"schema", results_schema},
              {"machine", machine_json()},
              {"rounding", m.rounding},
              {"flushes_subnormals", m.flushes_subnormals},
              {"ok", true},
              {"checks", json::array()}};
  for (const kernel_check& c : checks) {
    if (!c.mismatches.empty()) out["ok"] = false;
    out["checks"].push_back({{"strategy", c.strategy},
                             {"backend", name_of(c.where)},
                             {"cases", c.cases},
                             {"mismatches", c.mismatches}});
  }
  if (gpu) out["gpu"] = card_json(*gpu);
  return out.dump(2) + '\n';
}

}  // namespace sumscope::study
