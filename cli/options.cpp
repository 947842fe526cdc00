#include "options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "console.hpp"
#include "study/json.hpp"

namespace sumscope::cli {
namespace {

std::int64_t parse_axis(word value) {
  std::int64_t axis = 0;
  const auto [end, status] = std::from_chars(value.data(), value.data() + value.size(), axis);
  if (status != std::errc{} || end != value.data() + value.size()) {
    refuse("--axis", "a whole number", value);
  }
  return axis;
}

io::request& second_input(study::question& asked) {
  return asked.with ? *asked.with : asked.with.emplace();
}

void add_strategy(std::vector<strategy>& chosen, word value) {
  const strategy how = strategy::parse(value);
  if (std::ranges::find(chosen, how) == chosen.end()) chosen.push_back(how);
}

void set_header(io::request& input, bool present) {
  if (input.header == !present) throw error("--header and --no-header contradict each other");
  input.header = present;
}

}  // namespace

std::vector<option> reading_options(io::request& in) {
  return {
      {"--select", "NAME",
       "A tensor or column; * and ? are wildcards. Repeats. Default: all numeric ones",
       [&](word v) { in.select.push_back(v); }, true},
      {"--dtype", "T", "The type of text (default f64), generated (f32), raw or untagged data",
       [&](word v) { in.declared_type = v; }},
      {"--convert", "T", "Round the values to f16, bf16, f32 or f64 after reading them",
       [&](word v) { in.convert = type_named(v, "--convert"); }},
      {"--format", "F", "npy, npz, safetensors, text or raw. Default: detected",
       [&](word v) { in.format = v; }},
      {"--skip", "N", "Leading lines of text to pass over",
       [&](word v) {
         if (!parse_count(v)) refuse("--skip", "a number of lines", v);
         in.skip = *parse_count(v);
       }},
      {"--delimiter", "C", "What separates columns. Default: detected",
       [&](word v) { in.delimiter = v; }},
      {"--decimal", "C", "The decimal mark. Default: detected", [&](word v) { in.decimal = v; }},
      {"--thousands", "C", "The mark between groups of digits", [&](word v) { in.thousands = v; }},
      {"--header", "", "The first row names the columns. Default: detected",
       [&](word) { set_header(in, true); }},
      {"--no-header", "", "The first row is data", [&](word) { set_header(in, false); }},
  };
}

void refuse(std::string_view name, std::string_view allowed, std::string_view value) {
  throw error(fmt::format("{} must be {}, not {}", name, allowed, quote(value)));
}

dtype type_named(std::string_view name, std::string_view option_name) {
  const std::optional<dtype> type = parse_dtype(name);
  if (!type) refuse(option_name, "f16, bf16, f32 or f64", name);
  return *type;
}

std::optional<backend> parse_backend(word value) {
  for (const backend where : {backend::model, backend::cpu, backend::cuda}) {
    if (value == name_of(where)) return where;
  }
  if (value != "auto") refuse("--backend", "auto, model, cpu or cuda", value);
  return std::nullopt;
}

void add_conditions(conditions& at, word value) {
  at = conditions::parse(at.given().empty() ? value : at.text() + ',' + value);
}

void present(const study::report& done, const shared_settings& settings, console& terminal,
             void (*print_text)(const study::report&, console&)) {
  for (const std::string& note : done.notes) terminal.note(note);
  if (settings.json) {
    study::write_json(done, terminal.output());
  } else {
    print_text(done, terminal);
  }
}

option json_option(bool& json) {
  return {"--json", "", "Print JSON", [&](word) { json = true; }};
}

std::vector<option> shared_options(shared_settings& settings, std::string_view strategies) {
  study::question& asked = settings.asked;
  choices& chosen = asked.chosen;
  std::vector<option> all = {
      {"INPUT", "INPUT", "A file, - for standard input, or a generator such as gen:normal,n=1e6",
       [&](word v) { settings.input.path = v; }},
      {"--strategy", "S",
       fmt::format("NAME or NAME:KEY=VALUE, from sumscope list. Repeats. Default: {}", strategies),
       [&](word v) { add_strategy(asked.strategies, v); }, true},
      {"--op", "OP", "What to compute: sum, mean, var, std or dot. Default: sum",
       [&](word v) {
         if (!choose_op(chosen, v)) refuse("--op", "sum, mean, var, std or dot", v);
       }},
      {"--ddof", "N", "For var and std: divide by n - N, so 1 gives the sample's. Default: 0",
       [&](word v) {
         if (!parse_count(v)) refuse("--ddof", "a whole number, 0 or more", v);
         chosen.stat.ddof = *parse_count(v);
       }},
      {"--with", "INPUT", "For dot: the other factor, of the same shape or as long as the axis",
       [&](word v) { second_input(asked).path = v; }},
      {"--with-select", "NAME",
       "Its tensor or column. Default: its only one, or that of the same name",
       [&](word v) { second_input(asked).select = {v}; }},
      {"--axis", "K", "Reduce along one axis; -1 is the last. Default: the whole array",
       [&](word v) { asked.axis = parse_axis(v); }},
      {"--accumulate", "T", "The accumulator's type. Default: f32 for 16-bit data, else the data's",
       [&](word v) { chosen.accumulate = type_named(v, "--accumulate"); }},
      {"--round-to", "T", "The result's type. Default: the accumulator's",
       [&](word v) { chosen.round_to = type_named(v, "--round-to"); }},
      {"--at", "KEY=N,...", "Conditions, from sumscope list: simd=256,threads=4",
       [&](word v) { add_conditions(chosen.at, v); }, true},
      {"--backend", "B", "auto, cpu, cuda, or model to simulate. Default: auto",
       [&](word v) { chosen.where = parse_backend(v); }},
      json_option(settings.json),
  };
  for (option& o : reading_options(settings.input)) {
    o.group = "Reading";
    all.push_back(std::move(o));
  }
  return all;
}

}  // namespace sumscope::cli
