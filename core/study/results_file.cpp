#include "study/results_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "io/document.hpp"
#include "io/limits.hpp"
#include "operation/operation.hpp"
#include "operation/truth.hpp"
#include "study/sweep/grid.hpp"

namespace sumscope::study {
namespace {

using nlohmann::json;

constexpr std::string_view sources =
    "the JSON of sumscope sweep, analyze or doctor --gpu, or of sumscope-bench";

// Null if it is missing.
const json& member(const json& object, const char* key) {
  static const json missing;
  const auto found = object.find(key);
  return found != object.end() ? *found : missing;
}

const json& member(const json& object, const char* key, bool (json::*is_right)() const noexcept,
                   std::string_view kind) {
  const json& found = member(object, key);
  if (!(found.*is_right)()) throw error(fmt::format("\"{}\" must be {}", key, kind));
  return found;
}

std::string text_at(const json& object, const char* key) {
  return printable(member(object, key, &json::is_string, "a string").get<std::string>());
}

std::uint64_t count_at(const json& object, const char* key) {
  return member(object, key, &json::is_number_unsigned, "a whole number").get<std::uint64_t>();
}

const json& list_at(const json& object, const char* key) {
  return member(object, key, &json::is_array, "a list");
}

std::optional<double> number_at(const json& object, const char* key) {
  if (member(object, key).is_null()) return std::nullopt;
  return member(object, key, &json::is_number, "a number").get<double>();
}

dtype type_at(const json& object, const char* key) {
  const std::optional<dtype> type = parse_dtype(text_at(object, key));
  if (!type) throw error(fmt::format("\"{}\" must be f16, bf16, f32 or f64", key));
  return *type;
}

double checked_time(double ns) {
  if (ns <= 0 || ns >= 1e18) throw error(fmt::format("{} ns is not a possible time", ns));
  return ns;
}

// A name, or an object that has one.
std::string device_name(const json& machine, const char* key) {
  const json& device = member(machine, key);
  const json& name = device.is_object() ? member(device, "name") : device;
  return name.is_string() ? printable(name.get<std::string>()) : "";
}

conditions conditions_at(const json& object) {
  const json& at = member(object, "conditions");
  conditions found;
  for (const condition_info& c : all_conditions()) {
    const std::string name(c.name);
    if (at.contains(name)) found.set(c.id, count_at(at, name.c_str()));
  }
  return found;
}

// A decimal or a hex float. One beyond the range of a double is zero or infinite.
double parse_number(const json& text, const char* key) {
  std::string_view digits = text.is_string() ? text.get_ref<const std::string&>().c_str() : "";
  const double sign = digits.starts_with('-') ? -1 : 1;
  if (sign < 0) digits.remove_prefix(1);
  const bool is_hex = digits.starts_with("0x");
  if (is_hex) digits.remove_prefix(2);
  double size = 0;
  const auto [end, status] =
      std::from_chars(digits.data(), digits.data() + digits.size(), size,
                      is_hex ? std::chars_format::hex : std::chars_format::general);
  if (status == std::errc::invalid_argument || digits.starts_with('-') ||
      end != digits.data() + digits.size()) {
    throw error(fmt::format("\"{}\" must be a number in a string", key));
  }
  if (status != std::errc{}) size = digits.find('-') != std::string_view::npos ? 0 : HUGE_VAL;
  return sign * size;
}

void read_value(recorded_row& row, const json& r) {
  if (r.contains("round_to")) row.round_to = type_at(r, "round_to");
  const json& hex = member(r, "hex");
  const std::uint64_t worst = r.contains("slice") ? count_at(r, "slice") : 0;
  std::uint64_t slice = 0;
  // A lone string iterates as a list of one.
  for (const json& text : hex) {
    const double value = parse_number(text, "hex");
    row.digest = mixed(row.digest, bits_of(value));
    if (slice++ == worst) row.number = value;
  }
  if (row.number) row.value = shortest_text(*row.number, row.round_to.value_or(dtype::f64));
}

void read_errors(recorded_row& row, const json& r) {
  if (r.contains("exact")) row.truth = text_at(r, "exact");
  if (r.contains("error")) row.error = parse_number(r["error"], "error");
  row.error_ulp = number_at(r, "error_ulp");
  row.bound = number_at(r, "bound");
  row.correctly_rounded = member(r, "correctly_rounded") == true;
  if (!row.error_ulp || !row.error || !row.number || !row.round_to) return;
  // The truth's own text may have been rounded up into the next binade.
  const double spacing = *row.error / *row.error_ulp;
  if (std::isnormal(spacing)) {
    row.ulp = std::exp2(std::round(std::log2(std::abs(spacing))));
  } else if (*row.number != 0 && std::isfinite(*row.number)) {
    row.ulp = std::ldexp(1.0, spacing_exponent(std::ilogb(*row.number), *row.round_to));
  }
}

// A list of widths, or the name of the widest.
std::optional<unsigned> widest_simd_of(const json& machine) {
  const json& simd = member(machine, "simd");
  for (const unsigned width : {0U, 128U, 256U, 512U}) {
    const bool listed = simd.is_array() && !simd.empty() && simd.back() == width;
    if (listed || simd == simd_name(width) ||
        (width == 128 && (simd == "NEON" || simd == "SSE4"))) {
      return width;
    }
  }
  return std::nullopt;
}

void read_result(recorded_row& row, const json& r) {
  row.kernel = text_at(r, "strategy");
  if (r.contains("accumulate")) row.accumulate = type_at(r, "accumulate");
  row.at = conditions_at(r);
  const std::string where = text_at(r, "backend");
  constexpr backend backends[] = {backend::model, backend::cpu, backend::cuda};
  const auto* known = std::ranges::find(backends, where, [](backend b) { return name_of(b); });
  if (known == std::end(backends)) throw error("unknown backend " + quote(where));
  row.where = *known;
  const std::optional<double> ns = number_at(r, "ns_per_element");
  if (ns && row.where != backend::model) row.time = speed{checked_time(*ns)};
  row.reused = member(r, "reused") == true;
  read_value(row, r);
  read_errors(row, r);
}

// Returns the shape as text, if the object has one.
std::string read_axis(recorded_row& row, const json& object) {
  if (!member(object, "axis").is_null()) row.axis = count_at(object, "axis");
  if (!object.contains("shape")) return "";
  const json& shape = list_at(object, "shape");
  std::string text;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (!shape[i].is_number_unsigned()) throw error("\"shape\" must hold whole numbers");
    const auto extent = shape[i].get<std::uint64_t>();
    row.strided = row.strided || (row.length && extent > 1);
    if (row.axis == i) row.length = extent;
    text += fmt::format("{}{}", i == 0 ? "" : "x", extent);
  }
  return text;
}

// The trials of `doctor --gpu` and of tests/card/times.py, which all use normal values.
void read_trials(results_file& into, const json& card) {
  for (const json& trial : list_at(card, "trials")) {
    recorded_row& row = into.rows.emplace_back();
    row.kernel = text_at(trial, "kernel");
    const std::string shape = read_axis(row, trial);
    row.input = shape.empty() ? "normal" : "normal, " + shape;
    if (trial.contains("keys")) row.input += fmt::format(", {} keys", text_at(trial, "keys"));
    if (trial.contains("accumulate")) row.accumulate = type_at(trial, "accumulate");
    row.type = type_at(trial, "dtype");
    row.count = count_at(trial, "count");
    row.at = conditions_at(trial);
    row.where = backend::cuda;
    if (const std::optional<double> ns = number_at(trial, "ns_per_element")) {
      row.time = speed{checked_time(*ns), std::abs(number_at(trial, "noise").value_or(0))};
    }
  }
}

void read_report(results_file& into, const json& document, io::allowance room) {
  for (const json& input : list_at(document, "inputs")) {
    recorded_row shared;
    shared.input = text_at(input, "name");
    shared.type = type_at(input, "dtype");
    shared.count = count_at(input, "count");
    read_axis(shared, input);
    if (input.contains("op")) {
      shared.op =
          op_text(text_at(input, "op"), input.contains("window") ? count_at(input, "window") : 0,
                  input.contains("by"));
    }
    if (member(input, "exact").is_string()) shared.truth = text_at(input, "exact");
    for (const json& r : list_at(input, "results")) {
      room.spend(sizeof shared + shared.input.size() + shared.op.size() + shared.truth.size());
      read_result(into.rows.emplace_back(shared), r);
    }
  }
}

// SUBJECT/DTYPE/DATA/n=N[/axis=K][/CONDITIONS][/cuda], and then what Google Benchmark adds.
std::optional<recorded_row> row_named(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '/');
  if (parts.size() < 4 || !parse_dtype(parts[1]) || !parts[3].starts_with("n=")) return {};
  recorded_row row;
  row.kernel = parts[0];
  row.type = *parse_dtype(parts[1]);
  row.input = parts[2];
  row.count = parse_count(parts[3].substr(2)).value_or(0);
  if (row.count == 0) return {};
  for (const std::string_view part : std::span(parts).subspan(4)) {
    if (part == "cuda") {
      row.where = backend::cuda;
    } else if (part.starts_with("axis=")) {
      row.axis = parse_count(part.substr(5));
    } else if (part.find('=') != std::string_view::npos) {
      row.at = conditions::parse(part);
    }
  }
  return row;
}

double ns_per_element(const json& run, std::uint64_t count) {
  if (const std::optional<double> counted = number_at(run, "ns_per_element")) return *counted;
  const std::map<std::string, double> units = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
  const auto unit = units.find(text_at(run, "time_unit"));
  if (unit == units.end()) throw error("\"time_unit\" must be ns, us, ms or s");
  return number_at(run, "real_time").value_or(0) * unit->second / static_cast<double>(count);
}

// The repetitions of one benchmark, and its aggregates in case those are all that was kept.
struct samples {
  std::size_t row = 0;
  std::vector<double> repetitions = {};
  std::map<std::string, double> aggregates = {};

  std::optional<speed> summary() {
    if (repetitions.empty()) {
      const auto middle = aggregates.find(aggregates.contains("median") ? "median" : "mean");
      if (middle == aggregates.end()) return std::nullopt;
      return speed{checked_time(middle->second), std::abs(aggregates["stddev"])};
    }
    std::ranges::sort(repetitions);
    const std::size_t last = repetitions.size() - 1;
    return speed{(repetitions[last / 2] + repetitions[last - last / 2]) / 2,
                 (repetitions[last - last / 4] - repetitions[last / 4]) / 2};
  }
};

void read_benchmarks(results_file& into, const json& document) {
  std::map<std::string, samples> by_name;
  for (const json& run : list_at(document, "benchmarks")) {
    const std::string name = text_at(run, "run_name");
    const std::optional<recorded_row> named = row_named(name);
    if (!named || member(run, "error_occurred") == true || member(run, "skipped") == true) continue;
    const auto [entry, fresh] = by_name.try_emplace(name, samples{into.rows.size()});
    if (fresh) into.rows.push_back(*named);
    recorded_row& row = into.rows[entry->second.row];

    const std::string kind = run.contains("aggregate_name") ? text_at(run, "aggregate_name") : "";
    if (kind.empty()) {
      entry->second.repetitions.push_back(checked_time(ns_per_element(run, row.count)));
    } else if (kind == "median" || kind == "mean" || kind == "stddev") {
      entry->second.aggregates[kind] = ns_per_element(run, row.count);
    }
    if (!kind.empty() && kind != "median") continue;
    const std::optional<double> ulps = number_at(run, "error_ulp");
    if (ulps && std::abs(*ulps) >= std::abs(row.error_ulp.value_or(0))) row.error_ulp = ulps;
    if (const double distinct = number_at(run, "distinct").value_or(0); distinct >= 1) {
      row.distinct =
          std::max(row.distinct.value_or(0), static_cast<std::uint64_t>(std::min(distinct, 1e18)));
    }
  }
  if (into.rows.empty()) throw error("it holds none of sumscope-bench's benchmarks");
  for (auto& [name, taken] : by_name) into.rows[taken.row].time = taken.summary();
}

// Google Benchmark writes NaN and Infinity, which are not JSON: a counter that is always 0 has a
// coefficient of variation of NaN.
std::string with_nulls(std::string_view text) {
  std::string mended;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::string_view body = line.substr(0, line.find_last_not_of(",\r") + 1);
    const std::size_t value = body.rfind("\": ") + 3;
    const bool odd = body.ends_with("NaN") || body.ends_with("Infinity");
    if (odd && value >= 3 && body.size() - value <= 9) {
      mended.append(line.substr(0, value)).append("null").append(line.substr(body.size()));
    } else {
      mended += line;
    }
    mended += '\n';
  }
  return mended;
}

}  // namespace

results_file parse_results(std::string_view text, std::string label) {
  results_file found{std::move(label), "", ""};
  const std::size_t start = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  const std::string foreign = fmt::format("{} is not a results file: use {}", found.label, sources);
  if (start == std::string_view::npos || text[start] != '{') throw error(foreign);
  const json document =
      io::parse_json(with_nulls(text), "cannot use " + found.label, io::repeated_keys::last_counts);
  const bool benchmarks = document.contains("benchmarks");
  if (!benchmarks && !(document.contains("schema") && document.contains("machine"))) {
    throw error(foreign);
  }
  try {
    const json& machine = member(document, benchmarks ? "context" : "machine");
    found.cpu = device_name(machine, "cpu");
    found.gpu = device_name(machine, "gpu");
    found.widest_simd = widest_simd_of(machine);
    if (benchmarks) {
      read_benchmarks(found, document);
    } else if (const std::uint64_t schema = count_at(document, "schema"); schema != 1) {
      throw error(fmt::format("it has schema {}, and this sumscope reads 1", schema));
    } else if (document.contains("inputs")) {
      read_report(found, document, {"its results", text.size()});
    } else if (document.contains("gpu")) {
      found.gpu = device_name(document, "gpu");
      read_trials(found, document["gpu"]);
    }
  } catch (const error& fault) {
    throw error(fmt::format("cannot use {}: {}", found.label, fault.what()));
  }
  return found;
}

results_file read_results_file(const std::string& path) {
  const io::file opened = io::open_file(path, progress::none());
  return parse_results(io::read_document(opened).bytes(), opened.label);
}

}  // namespace sumscope::study
