#include "command/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "drift/drift.hpp"
#include "io/formats.hpp"
#include "study/advise.hpp"

namespace sumscope::commands {
namespace {

template <class Number>
Number read_number(given value, std::string_view allowed) {
  Number read = 0;
  const auto [end, status] = std::from_chars(value.text.begin(), value.text.end(), read);
  if (status != std::errc{} || end != value.text.end()) value.refuse(allowed);
  return read;
}

template <class Enum>
Enum read_member(given value, std::initializer_list<Enum> members,
                 std::vector<std::string> names = {}) {
  for (const Enum member : members) {
    if (value.text == names.emplace_back(name_of(member))) return member;
  }
  value.refuse(join_words(names, "or"));
}

std::optional<backend> read_backend(given value) {
  if (value.text == "auto") return std::nullopt;
  return read_member(value, {backend::model, backend::cpu, backend::cuda}, {"auto"});
}

// Read as one list, so that a condition given twice is refused.
auto adding_to(conditions& at) {
  return [&at](given v) {
    at = conditions::parse(fmt::format("{}{}{}", at.text(), at.given().empty() ? "" : ",", v.text));
  };
}

auto text_into(auto& field) {
  return [&field](given v) { field = std::string(v.text); };
}

auto count_into(auto& field) {
  return [&field](given v) { field = v.count(); };
}

auto type_into(std::optional<dtype>& field) {
  return [&field](given v) { field = read_type(v); };
}

void set_header(io::request& into, bool present) {
  if (into.header == !present) {
    throw error(fmt::format("{} and {} contradict each other", option_text("header"),
                            option_text("no-header")));
  }
  into.header = present;
}

io::request& second_input(study::question& asked) {
  return asked.with ? *asked.with : asked.with.emplace();
}

io::request& bias_input(study::question& asked) {
  asked.chosen.op.set_biased();
  return asked.bias ? *asked.bias : asked.bias.emplace();
}

void add_same_across(study::demands& into, given value) {
  if (value.text.empty()) value.refuse("conditions such as threads,grid");
  for (const std::string_view name : split(value.text, ',')) {
    if (name == "batch") {
      into.same_in_any_batch = true;
      continue;
    }
    try {
      into.same_across.insert(parse_condition(name));
    } catch (const error& unknown) {
      throw error(fmt::format("{}; {} also takes batch", unknown.what(), option_text(value.key)));
    }
  }
}

void set_budget(study::demands& into, given value, bool absolute) {
  if (into.budget) {
    throw error(
        fmt::format("give {} or {}, not both", option_text("max-ulp"), option_text("max-error")));
  }
  into.budget = {read_amount(value), absolute};
}

}  // namespace

void given::refuse(std::string_view allowed) const {
  throw error(fmt::format("{} must be {}, not {}", option_text(key), allowed, quote(text)));
}

std::uint64_t given::count(std::string_view allowed) const {
  const std::optional<std::uint64_t> read = parse_count(text);
  if (!read) refuse(allowed);
  return *read;
}

dtype read_type(given value) {
  const std::optional<dtype> type = parse_dtype(value.text);
  if (!type) value.refuse("f16, bf16, f32 or f64");
  return *type;
}

double read_amount(given value) {
  constexpr std::string_view allowed = "a number, 0 or more";
  const auto amount = read_number<double>(value, allowed);
  if (!std::isfinite(amount) || std::signbit(amount)) value.refuse(allowed);
  return amount;
}

option& option_named(std::vector<option>& options, std::string_view key) {
  const auto found = std::ranges::find(options, key, &option::key);
  if (found == options.end()) throw error("unknown option " + quote(key));
  return *found;
}

std::vector<option> options_for(io::request& into) {
  return {
      {"select", "NAME",
       "A tensor or column; * and ? are wildcards. Repeats. Default: all numeric ones",
       [&](given v) { into.select.emplace_back(v.text); }, true},
      {"dtype", "T", "The type of text (default f64), generated (f32), raw or untagged data",
       text_into(into.declared_type)},
      {"convert", "T", "Round the values to f16, bf16, f32 or f64 after reading them",
       type_into(into.convert)},
      {"format", "F", io::format_names() + ". Default: detected", text_into(into.format)},
      {"missing", "VALUE", "A code that stands for no value, such as -999 or nan. Repeats",
       [&](given v) {
         if (v.text.empty()) v.refuse("a code such as -999");
         into.missing.emplace_back(v.text);
       },
       true},
      {"encoding", "NAME", "Of text, as iconv names it. Default: UTF-8", text_into(into.encoding)},
      {"skip", "N", "Leading lines of text to pass over",
       [&](given v) { into.skip = v.count("a number of lines"); }},
      {"delimiter", "C", "What separates columns. Default: detected", text_into(into.delimiter)},
      {"decimal", "C", "The decimal mark. Default: detected", text_into(into.decimal)},
      {"thousands", "C", "The mark between groups of digits", text_into(into.thousands)},
      {"header", "", "The first row names the columns. Default: detected",
       [&](given v) {
         if (!v.text.empty() && v.text != "yes" && v.text != "no") v.refuse("yes or no");
         set_header(into, v.text != "no");
       }},
      {"no-header", "", "The first row is data", [&](given) { set_header(into, false); }},
      {"totals", "WHICH",
       "keep all rows, drop those labelled as totals, or leave out lines such as 4,9",
       text_into(into.totals)},
      {"comment", "TEXT", "What starts a comment line, or none. Default: #, % or //",
       text_into(into.comment)},
  };
}

std::vector<option> options_for(study::question& into) {
  choices& chosen = into.chosen;
  return {
      {"strategy", "S", "NAME or NAME:KEY=VALUE, from sumscope list. Repeats",
       [&](given v) {
         const strategy how = strategy::parse(v.text);
         if (std::ranges::count(into.strategies, how) == 0) into.strategies.push_back(how);
       },
       true},
      {"op", "OP", "What to compute: " + operation_names() + ". Default: sum",
       [&](given v) {
         const std::optional<operation> op = operation::parse(v.text);
         if (!op) v.refuse(operation_names());
         chosen.op.set_row(op->info());
       }},
      {"ddof", "N",
       fmt::format("For {}: divide by n - N, so 1 gives the sample's. Default: 0",
                   operation_names(&operation::is_centred, "and")),
       [&](given v) { chosen.op.set_ddof(v.count("a whole number, 0 or more")); }},
      {"window", "N",
       fmt::format("For {}: of each run of N values, along the last axis by default",
                   operation_names(&operation::takes_groups, "and")),
       [&](given v) {
         constexpr std::string_view allowed = "a whole number, 1 or more";
         if (v.count(allowed) == 0) v.refuse(allowed);
         chosen.op.set_window(v.count());
       }},
      {"by", "COLUMN|INPUT",
       "For the same: of the rows with each key, along the first axis by default. Repeats",
       [&](given v) {
         if (v.text.empty()) v.refuse("a column or an input");
         into.by.emplace_back(v.text);
         chosen.op.set_keyed();
       },
       true},
      {"with", "INPUT",
       "The other factor: for dot, of the same shape or as long as the axis; for matmul, the one "
       "on the right",
       [&](given v) { second_input(into).path = v.text; }},
      {"with-select", "NAME",
       "Its tensor or column. Default: its only one, or that of the same name",
       [&](given v) { second_input(into).select = {std::string(v.text)}; }},
      {"transposed", "", "For matmul: swap the last two axes of INPUT",
       [&](given) { into.transposed = true; }},
      {"with-transposed", "", "The same for the other factor, such as a linear layer's weights",
       [&](given) { into.with_transposed = true; }},
      {"bias", "INPUT", "For matmul: one more term of each entry, broadcast to the result's shape",
       [&](given v) { bias_input(into).path = v.text; }},
      {"bias-select", "NAME", "Its tensor or column",
       [&](given v) { bias_input(into).select = {std::string(v.text)}; }},
      {"axis", "K", "Reduce along one axis; -1 is the last. Default: the whole array",
       [&](given v) { into.axis = read_number<std::int64_t>(v, "a whole number"); }},
      {"accumulate", "T", "The accumulator's type. Default: f32 for 16-bit data, else the data's",
       type_into(chosen.accumulate)},
      {"round-to", "T", "The result's type. Default: the accumulator's",
       type_into(chosen.round_to)},
      {"at", "KEY=N,...", "Conditions, from sumscope list: simd=256,threads=4",
       adding_to(chosen.at), true},
      {"backend", "B", "auto, cpu, cuda, or model to simulate. Default: auto",
       [&](given v) { chosen.where = read_backend(v); }},
      {"thorough", "", "Leave nothing out to save time on a large input",
       [&](given) { into.thorough = true; }},
  };
}

std::vector<option> options_for(study::demands& into) {
  using study::target;
  return {
      {"same-across", "C,...",
       "Conditions that must not change the bits: simd, offset, threads, ranks, grid, block, sms, "
       "run, shuffle; or batch",
       [&](given v) { add_same_across(into, v); }, true},
      {"max-ulp", "X", "The error budget, in ulps of the result",
       [&](given v) { set_budget(into, v, false); }},
      {"max-error", "X", "The error budget, as an absolute error",
       [&](given v) { set_budget(into, v, true); }},
      {"target", "cpu|gpu|both", "Where it must run; both means with the same bits. Default: cpu",
       [&](given v) { into.where = read_member(v, {target::cpu, target::gpu, target::both}); }},
      {"code", "cpp|cuda|python", "The language of the code to paste. Default: by the target",
       [&](given v) {
         into.code = read_member(v, {language::cpp, language::cuda, language::python});
       }},
  };
}

std::vector<option> options_for(drift::drift_question& into) {
  const auto training = [](const char* key, const char* placeholder, std::string_view help,
                           auto initial, std::function<void(given)> take) {
    return option{
        key,   placeholder, fmt::format("{}. Default: {}", help, initial), std::move(take),
        false, "Training"};
  };
  return {
      {"strategy", "S", "What makes every sum, from sumscope list. Default: " + into.how.text(),
       [&](given v) { into.how = strategy::parse(v.text); }},
      {"at", "KEY=N,...", "The first run's conditions", adding_to(into.at), true},
      {"against", "KEY=N,...",
       "What changes for the second run. Default: a race's outcome, or else all that reaches the "
       "strategy and that --at does not set",
       adding_to(into.against), true},
      {"accumulate", "T", "The accumulator's type. Default: f32", type_into(into.accumulate)},
      {"backend", "B", "auto, cpu, cuda, or model to simulate. auto simulates races and GPUs",
       [&](given v) { into.where = read_backend(v); }},
      training("data", "FILE", "An .npz of images and labels", "generated digits",
               text_into(into.path)),
      training("images", "NAME", "Its array of images", "detected", text_into(into.images)),
      training("labels", "NAME", "Its array of labels", "detected", text_into(into.labels)),
      training("seed", "N", "Of the initial weights and the batches", into.seed,
               count_into(into.seed)),
      training("steps", "N", "Updates", into.steps, count_into(into.steps)),
      training("batch", "N", "Images in a step", into.batch, count_into(into.batch)),
      training("hidden", "N", "Hidden units", into.hidden, count_into(into.hidden)),
      training("learning-rate", "X", "At its peak", into.learning_rate,
               [&](given v) { into.learning_rate = read_number<double>(v, "a number"); }),
  };
}

}  // namespace sumscope::commands
