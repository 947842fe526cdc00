#include <cmath>

#include "base/number_text.hpp"
#include "report/drift/drift.hpp"
#include "report/json/parts.hpp"

namespace sumscope::report {

using namespace drift;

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
              {"findings", findings_json(drift_findings(done))}};
  for (std::size_t run = 0; run < done.weights.size(); ++run) {
    out["runs"].push_back(run_json(done, run));
  }
  for (const drift_step& step : done.steps) out["differing_weights"].push_back(step.differing);
  out["changed"] = json::array();
  for (const changed_prediction& c : done.changed) out["changed"].push_back(prediction_json(c));
  sink(out.dump(-1, ' ', false, json::error_handler_t::replace) + '\n');
}

}  // namespace sumscope::report
