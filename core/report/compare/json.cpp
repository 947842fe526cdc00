// The JSON forms of fingerprint, diff and repeat, which docs/comparing-runs.md defines.
#include "base/shape.hpp"
#include "report/compare/parts.hpp"
#include "report/json/parts.hpp"

namespace sumscope::report {
namespace {

json start(std::string_view kind) { return {{"schema", 1}, {"kind", kind}}; }

void finish(const json& document, const byte_sink& sink) {
  sink(document.dump(1, ' ', false, json::error_handler_t::replace) + '\n');
}

json text_or_null(const std::optional<std::string>& text) {
  return text ? name_json(*text) : json(nullptr);
}

json all_names(const std::vector<std::string>& names) {
  json out = json::array();
  for (const std::string& name : names) out.push_back(name_json(name));
  return out;
}

json form_json(const std::optional<tensor_form>& form) {
  return form ? json{{"dtype", form->type}, {"shape", form->shape}} : json(nullptr);
}

void add_gap(json& out, const gap& apart) {
  out["count"] = apart.count;
  out["differing"] = apart.differing;
  out["share"] = apart.share();
  out["relative"] = or_null(apart.relative);
  out["max_ulps"] = or_null(apart.max_ulps);
  out["ulp_histogram"] = apart.ulp_histogram;
  out["non_finite"] = apart.non_finite;
  out["nans"] = apart.nans;
  out["nan_payloads"] = apart.nan_payloads;
}

json tensor_json(const tensor_diff& t) {
  json out = {{"name", name_json(t.name)},
              {"status", name_of(t.status)},
              {"size", name_of(t.size)},
              {"a", form_json(t.a)},
              {"b", form_json(t.b)}};
  add_gap(out, t.apart);
  out["max_absolute"] = or_null(t.max_absolute);
  out["correlation"] = or_null(t.correlation);
  out["first"] = nullptr;
  if (t.first) {
    out["first"] = {{"index", t.first->index},
                    {"coordinates", coordinates(t.first->index, t.a->shape)},
                    {"a", t.first->a},
                    {"b", t.first->b}};
    if (!t.first->key.empty()) out["first"]["key"] = t.first->key;
  }
  return out;
}

json step_json(const step_diff& step) {
  json out = {{"a", name_json(step.a)},
              {"b", name_json(step.b)},
              {"verdict", name_of(step.judged)},
              {"tensors", step.tensors},
              {"tensors_differing", step.tensors_differing}};
  add_gap(out, step.apart);
  return out;
}

json diff_json(const diff_report& done, const verdict_words& words) {
  json out = start("diff");
  out["a"] = done.a;
  out["b"] = done.b;
  out["verdict"] = name_of(done.judged);
  out["headline"] = words.headline;
  out["evidence"] = words.evidence;
  out["try_next"] = words.try_next;
  add_gap(out, done.apart);
  for (const char* key : {"tensors", "values", "steps"}) out[key] = json::array();
  for (const tensor_diff& t : done.tensors) out["tensors"].push_back(tensor_json(t));
  for (const value_diff& v : done.values) {
    out["values"].push_back(
        {{"name", name_json(v.name)}, {"a", text_or_null(v.a)}, {"b", text_or_null(v.b)}});
  }
  for (const step_diff& step : done.steps) out["steps"].push_back(step_json(step));
  out["first_step"] = or_null(done.first_step);
  out["steps_only_in_a"] = all_names(done.steps_only_in_a);
  out["steps_only_in_b"] = all_names(done.steps_only_in_b);
  const measured_pair& pair = done.because->pair;
  out["reordered"] = done.because->sized.why == reason::reordered;
  out["rows"] = nullptr;
  if (pair.pairing) {
    out["rows"] = {{"key", all_names(pair.pairing->keys)},
                   {"paired", pair.pairing->paired},
                   {"only_in_a", pair.pairing->only_in_a},
                   {"only_in_b", pair.pairing->only_in_b}};
  }
  out["notes"] = done.notes;
  return out;
}

}  // namespace

void write_fingerprint_json(const fingerprint_report& done, const byte_sink& sink) {
  json out = start("fingerprint");
  out["file"] = done.label;
  out["version"] = fingerprint_version;
  out["digest"] = done.digest;
  out["bytes"] = done.bytes;
  json tensors = json::array();
  for (const tensor_fingerprint& t : done.tensors) {
    tensors.push_back({{"name", name_json(t.name)},
                       {"dtype", t.form.type},
                       {"shape", t.form.shape},
                       {"count", t.form.count},
                       {"digest", t.digest},
                       {"exact", or_null(t.sum)}});
  }
  out["tensors"] = std::move(tensors);
  out["notes"] = done.notes;
  finish(out, sink);
}

void write_repeat_json(const repeat_report& done, const byte_sink& sink) {
  json out = diff_json(done.comparison, put_in_words(done));
  out["kind"] = "repeat";
  out["command"] = all_names(done.command);
  out["watch"] = done.watch.empty() ? json(nullptr) : name_json(done.watch);
  out["kept"] = name_json(done.kept);
  out["compared"] = done.compared;
  out["compared_with"] = done.compared_with;
  out["runs"] = json::array();
  for (const repeated_run& run : done.runs) {
    json environment = json::object();
    for (const auto& [name, value] : run.environment) environment[name] = name_json(value);
    out["runs"].push_back({{"env", environment},
                           {"output", name_json(run.output)},
                           {"seconds", run.seconds},
                           {"same_as", run.same_as},
                           {"verdict", name_of(run.judged)},
                           {"relative", or_null(run.apart.relative)}});
  }
  finish(out, sink);
}

void write_diff_json(const diff_report& done, const byte_sink& sink) {
  finish(diff_json(done, put_in_words(done)), sink);
}

}  // namespace sumscope::report
