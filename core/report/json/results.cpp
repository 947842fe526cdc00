#include "report/json/results.hpp"

#include <algorithm>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "gpu_kernels/common/device.hpp"
#include "os/machine.hpp"
#include "report/json/parts.hpp"
#include "study/axis.hpp"

namespace sumscope::report {
namespace {

// The GPU is named only if it ran something, since waking its driver takes a while.
json machine_json_for(const data_report& done) {
  json out = machine_json();
  const bool used_gpu = std::ranges::any_of(done.inputs, [](const input_report& input) {
    return std::ranges::any_of(input.results,
                               [](const result& r) { return r.what.where == backend::cuda; });
  });
  if (used_gpu) out["gpu"] = printable(gpu::describe_card().name);
  return out;
}

json heading_json(const input_report& input) {
  const io::description& info = input.info;
  json out = {{"name", name_json(info.name)}, {"dtype", name_of(info.type)},
              {"shape", info.shape},          {"count", input.present()},
              {"skipped", info.skipped},      {"op", input.op.name()},
              {"axis", or_null(input.axis)}};
  if (input.op.is_centred()) out["ddof"] = input.op.ddof();
  if (input.op.window() != 0) out["window"] = input.op.window();
  if (input.op.has_keys()) {
    for (const io::key_column& c : info.keys->columns) out["by"].push_back(name_json(c.name));
  }
  if (!input.op.per_slice() || input.entries) out["output_shape"] = output_shape(input);
  if (input.entries && input.entries->studied) out["entries"] = *input.entries->studied;
  if (input.entries) out["transposed"] = input.transposed;
  if (input.bias) out["bias"] = name_json(*input.bias);
  if (input.with) out["with"] = name_json(input.with->name);
  if (input.truth) out["exact"] = input.truth->text(input.truth_digits());
  if (input.truth && input.has_arrays()) out["slice"] = input.worst_slice;
  if (input.truth) out["ulp_type"] = name_of(input.ulp_type());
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
  if (input.has_arrays()) {
    out["slice"] = e.slice;
    out["exact"] = e.truth.text(input.truth_digits());
  }
  return out;
}

// The same slice and the same ulps for every result of an input.
json comparison_json(const result& r, const comparison& c, const input_report& input) {
  const deviation error = input.error_of(r);
  json out = {{"error", error.absolute.text(error_digits)},
              {"error_ulp", or_null(error.ulps)},
              {"bound", or_null(c.bound)},
              {"bound_ulp", or_null(input.in_ulps(c.bound))}};
  if (const auto& all = c.overall) {
    out["overall"] = {
        {"relative_l2",
         all->relative_l2 ? json(shortest_text(*all->relative_l2, dtype::f64)) : json()},
        {"max_error", all->largest.text(error_digits)},
        {"max_error_ulp",
         all->worst.kind == severity::grade::ulps ? json(all->worst.size) : json()},
        {"correctly_rounded",
         static_cast<double>(all->correctly_rounded) / static_cast<double>(r.values.size())}};
  }
  return out;
}

json measures_json(const result& r, const input_report& input) {
  json out = json::object();
  if (r.worst) {
    out = error_json(*r.worst, input);
    out["bound"] = or_null(r.bound);
    out["ns_per_element"] = or_null(r.ns_per_element);
    if (input.has_arrays()) out["typical"] = error_json(r.typical.value_or(*r.worst), input);
  }
  if (!input.compared.empty()) {
    out["compared"] = comparison_json(r, input.compared[&r - input.results.data()], input);
  }
  if (const auto& t = r.timing) {
    out["timing"] = {{"spread", t->relative}, {"samples", t->samples}, {"noisy", t->noisy}};
  }
  if (r.reused) out["reused"] = true;
  if (r.long_integers) out["integer"] = true;
  out["depends_on"] = names_json(r.what.depends_on(), true);
  return out;
}

/// Lays the document out a result to a line. Every string that needs escaping goes through the
/// library; only the arrays of numbers, which can be huge, bypass it.
class report_writer {
 public:
  explicit report_writer(const byte_sink& sink) : sink_(sink) {}

  void write(const data_report& done, const json_extras& extras) {
    text_ = '{' + members({{"schema", results_schema},
                           {"machine", machine_json_for(done)},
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
      if (input.diagnosed || input.located)
        text_ += ",\n  \"diagnosis\":" + diagnosis_json(input).dump();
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

  void flush() {
    if (text_.size() < 65536) return;
    sink_(text_);
    text_.clear();
  }

  void write_keys(const io::row_keys& keys) {
    const bool several = keys.columns.size() > 1;
    text_ += ",\"keys\":[";
    for (std::uint64_t key = 0; key < keys.count(); ++key) {
      if (key != 0) text_ += ',';
      for (const io::key_column& c : keys.columns) {
        if (several) text_ += &c == keys.columns.data() ? '[' : ',';
        const std::optional<std::string>& cell = c.cells[key];
        text_ += !cell ? "null" : c.integers ? *cell : name_json(*cell).dump();
      }
      if (several) text_ += ']';
      flush();
    }
    text_ += ']';
  }

  void write_result(const result& r, const input_report& input) {
    text_ += members(plan_json(r.what));
    for (const bool hex : {false, true}) {
      text_ += hex ? ",\"hex\":" : ",\"value\":";
      if (input.has_arrays()) text_ += '[';
      value_reader outputs(r);
      for (std::uint64_t i = 0, count = r.streamed ? output_count(input) : r.values.size();
           i < count; ++i) {
        text_ += i == 0 ? "\"" : ",\"";
        text_ += hex ? hex_text(outputs.next()) : r.text(i, outputs.next());
        text_ += '"';
        flush();
      }
      if (input.has_arrays()) text_ += ']';
    }
    if (input.op.has_keys()) write_keys(*input.info.keys);
    text_ += ',' + members(measures_json(r, input)) + '}';
  }

  const byte_sink& sink_;
  std::string text_;
};

}  // namespace

json machine_json() {
  const machine m = describe_machine();
  return {{"sumscope", version()}, {"cpu", m.cpu},     {"system", m.system},
          {"simd", m.simd_widths}, {"cores", m.cores}, {"compiler", m.compiler}};
}

void write_json(const data_report& done, const byte_sink& sink, const json_extras& extras) {
  report_writer(sink).write(done, extras);
}

std::vector<std::pair<std::string, std::string>> machine_fields(const data_report& done) {
  std::vector<std::pair<std::string, std::string>> fields;
  const json described = machine_json_for(done);
  for (const auto& [key, value] : described.items()) {
    fields.emplace_back(key, value.is_string() ? value.get<std::string>()
                             : value.is_null() ? ""
                                               : value.dump());
  }
  return fields;
}

}  // namespace sumscope::report
