// A drift study as JSON, and its weights as checkpoints.
#include <cmath>

#include "base/number_text.hpp"
#include "study/drift.hpp"
#include "study/json_parts.hpp"

namespace sumscope::study {
namespace {

json finite_or_null(double value) { return std::isfinite(value) ? json(value) : json(); }

json run_json(const drift_report& done, std::size_t run) {
  const bool reseeded = run == drift_run::reseeded;
  const plan& p = done.plans[reseeded ? drift_run::first : run];
  json losses = json::array();
  json distances = json::array();
  for (const drift_step& step : done.steps) {
    losses.push_back(finite_or_null(step.loss[run]));
    distances.push_back(finite_or_null(reseeded ? step.reseeded_distance : step.distance));
  }
  json out = {{"name", drift_run::names[run]},
              {"strategy", p.how.text()},
              {"accumulate", name_of(p.types.accumulate)},
              {"conditions", conditions_json(p.at)},
              {"backend", name_of(p.where)},
              {"seed", done.asked.seed + (reseeded ? 1 : 0)},
              {"accuracy", done.accuracy[run]},
              {"loss", losses}};
  if (run == drift_run::first) return out;
  out["distance"] = distances;
  out["changed_predictions"] = reseeded ? done.changed_by_reseeding : done.changed.size();
  return out;
}

json prediction_json(const changed_prediction& c) {
  return {{"index", c.index},
          {"label", c.label},
          {"predicted", c.predicted},
          {"confidence", {finite_or_null(c.confidence[0]), finite_or_null(c.confidence[1])}},
          {"pixels", c.pixels}};
}

void append_little_endian(std::string& bytes, std::uint64_t value, int size) {
  for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i) & 0xff);
}

}  // namespace

void write_drift_json(const drift_report& done, const byte_sink& sink) {
  const drift_question& asked = done.asked;
  json out = {{"schema", 1},
              {"kind", "drift"},
              {"notes", done.notes},
              {"data",
               {{"name", done.data_name},
                {"image", {done.image_rows, done.image_columns}},
                {"classes", done.classes},
                {"training", done.training_count},
                {"held_out", done.held_out_count}}},
              {"training",
               {{"steps", asked.steps},
                {"batch", asked.batch},
                {"hidden", asked.hidden},
                {"learning_rate", asked.learning_rate},
                {"weights", done.weight_count}}},
              {"identical", !done.first_differing_step},
              {"first_differing_step", or_null(done.first_differing_step)},
              {"first_differing_loss", or_null(done.first_differing_loss)},
              {"first_differing_printed_loss", or_null(done.first_differing_printed_loss)},
              {"findings", findings_json(done.findings)}};
  for (std::size_t run = 0; run < done.weights.size(); ++run) {
    out["runs"].push_back(run_json(done, run));
  }
  for (const drift_step& step : done.steps) out["differing_weights"].push_back(step.differing);
  out["changed"] = json::array();
  for (const changed_prediction& c : done.changed) out["changed"].push_back(prediction_json(c));
  sink(out.dump(-1, ' ', false, json::error_handler_t::replace) + '\n');
}

void write_drift_weights(const drift_report& done, std::size_t run, const byte_sink& sink) {
  json header = json::object();
  std::string data;
  const float* next = done.weights[run].data();
  const auto add_layer = [&](const std::string& name, std::uint64_t units, std::uint64_t inputs) {
    for (const bool bias : {false, true}) {
      const std::size_t start = data.size();
      for (std::uint64_t i = 0; i < units * (inputs + 1); ++i) {
        if ((i % (inputs + 1) == inputs) == bias) append_little_endian(data, bits_of(next[i]), 4);
      }
      header[name + (bias ? ".bias" : ".weight")] = {
          {"dtype", "F32"},
          {"shape", bias ? json::array({units}) : json::array({units, inputs})},
          {"data_offsets", {start, data.size()}}};
    }
    next += units * (inputs + 1);
  };
  add_layer("hidden", done.asked.hidden, done.image_rows * done.image_columns);
  add_layer("output", done.classes, done.asked.hidden);
  std::string text = header.dump();
  text.append((8 - text.size() % 8) % 8, ' ');
  std::string length;
  append_little_endian(length, text.size(), 8);
  sink(length + text + data);
}

}  // namespace sumscope::study
