#include "study/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "study/advise.hpp"
#include "study/drift.hpp"

namespace sumscope::study {
namespace {

/// One option with its value.
struct given_option {
  std::string_view option;
  std::string_view value;

  bool is(std::string_view name) const {
    return std::ranges::equal(option.substr(option.starts_with("--") ? 2 : 0), name, {},
                              [](char c) { return c == '_' ? '-' : c; });
  }

  [[noreturn]] void refuse(std::string_view allowed) const { refuse_value(option, allowed, value); }
  [[noreturn]] void unknown() const { throw error("unknown option " + quote(option)); }

  template <class Number>
  Number number(std::string_view allowed) const {
    Number read = 0;
    const auto [end, status] = std::from_chars(value.begin(), value.end(), read);
    if (status != std::errc{} || end != value.end()) refuse(allowed);
    return read;
  }

  std::uint64_t count(std::string_view allowed = "a whole number") const {
    const std::optional<std::uint64_t> read = parse_count(value);
    if (!read) refuse(allowed);
    return *read;
  }

  template <class Enum>
  Enum one_of(std::initializer_list<Enum> members, std::vector<std::string> names = {}) const {
    for (const Enum member : members) {
      if (value == names.emplace_back(name_of(member))) return member;
    }
    refuse(join_words(names, "or"));
  }

  std::optional<backend> where() const {
    if (value == "auto") return std::nullopt;
    return one_of({backend::model, backend::cpu, backend::cuda}, {"auto"});
  }

  // Read as one list, so that a condition given twice is refused.
  void add_to(conditions& at) const {
    at = conditions::parse(fmt::format("{}{}{}", at.text(), at.given().empty() ? "" : ",", value));
  }
};

void set_header(io::request& into, bool present) {
  if (into.header == !present) throw error("--header and --no-header contradict each other");
  into.header = present;
}

io::request& second_input(question& asked) {
  return asked.with ? *asked.with : asked.with.emplace();
}

}  // namespace

void set_option(io::request& into, std::string_view option, std::string_view value) {
  const given_option given{option, value};
  if (given.is("select")) {
    into.select.emplace_back(value);
  } else if (given.is("dtype")) {
    into.declared_type = value;
  } else if (given.is("convert")) {
    into.convert = read_type(option, value);
  } else if (given.is("format")) {
    into.format = value;
  } else if (given.is("missing")) {
    if (value.empty()) given.refuse("a code such as -999");
    into.missing.emplace_back(value);
  } else if (given.is("skip")) {
    into.skip = given.count("a number of lines");
  } else if (given.is("delimiter")) {
    into.delimiter = value;
  } else if (given.is("decimal")) {
    into.decimal = value;
  } else if (given.is("thousands")) {
    into.thousands = value;
  } else if (given.is("encoding")) {
    into.encoding = value;
  } else if (given.is("totals")) {
    into.totals = value;
  } else if (given.is("comment")) {
    into.comment = value;
  } else if (given.is("header")) {
    if (!value.empty() && value != "yes" && value != "no") given.refuse("yes or no");
    set_header(into, value != "no");
  } else if (given.is("no-header")) {
    set_header(into, false);
  } else {
    given.unknown();
  }
}

void set_option(question& into, std::string_view option, std::string_view value) {
  const given_option given{option, value};
  choices& chosen = into.chosen;
  if (given.is("strategy")) {
    const strategy how = strategy::parse(value);
    if (std::ranges::count(into.strategies, how) == 0) into.strategies.push_back(how);
  } else if (given.is("op")) {
    if (!choose_op(chosen, value)) given.refuse("sum, mean, var, std or dot");
  } else if (given.is("ddof")) {
    chosen.stat.ddof = given.count("a whole number, 0 or more");
  } else if (given.is("with")) {
    second_input(into).path = value;
  } else if (given.is("with-select")) {
    second_input(into).select = {std::string(value)};
  } else if (given.is("axis")) {
    into.axis = given.number<std::int64_t>("a whole number");
  } else if (given.is("accumulate")) {
    chosen.accumulate = read_type(option, value);
  } else if (given.is("round-to")) {
    chosen.round_to = read_type(option, value);
  } else if (given.is("at")) {
    given.add_to(chosen.at);
  } else if (given.is("backend")) {
    chosen.where = given.where();
  } else if (given.is("thorough")) {
    into.thorough = true;
  } else {
    given.unknown();
  }
}

void set_option(demands& into, std::string_view option, std::string_view value) {
  const given_option given{option, value};
  if (given.is("same-across")) {
    if (value.empty()) given.refuse("conditions such as threads,grid");
    for (const std::string_view name : split(value, ',')) {
      if (name == "batch") {
        into.same_in_any_batch = true;
        continue;
      }
      try {
        into.same_across.insert(parse_condition(name));
      } catch (const error& unknown) {
        throw error(fmt::format("{}; {} also takes batch", unknown.what(), option));
      }
    }
  } else if (given.is("max-ulp") || given.is("max-error")) {
    if (into.budget) throw error("give --max-ulp or --max-error, not both");
    into.budget = {read_amount(option, value), given.is("max-error")};
  } else if (given.is("target")) {
    into.where = given.one_of({target::cpu, target::gpu, target::both});
  } else if (given.is("code")) {
    into.code = given.one_of({language::cpp, language::cuda, language::python});
  } else {
    given.unknown();
  }
}

void set_option(drift_question& into, std::string_view option, std::string_view value) {
  const given_option given{option, value};
  if (given.is("strategy")) {
    into.how = strategy::parse(value);
  } else if (given.is("at")) {
    given.add_to(into.at);
  } else if (given.is("against")) {
    given.add_to(into.against);
  } else if (given.is("accumulate")) {
    into.accumulate = read_type(option, value);
  } else if (given.is("backend")) {
    into.where = given.where();
  } else if (given.is("data")) {
    into.path = value;
  } else if (given.is("images")) {
    into.images = value;
  } else if (given.is("labels")) {
    into.labels = value;
  } else if (given.is("seed")) {
    into.seed = given.count();
  } else if (given.is("steps")) {
    into.steps = given.count();
  } else if (given.is("batch")) {
    into.batch = given.count();
  } else if (given.is("hidden")) {
    into.hidden = given.count();
  } else if (given.is("learning-rate")) {
    into.learning_rate = given.number<double>("a number");
  } else {
    given.unknown();
  }
}

dtype read_type(std::string_view option, std::string_view value) {
  const std::optional<dtype> type = parse_dtype(value);
  if (!type) refuse_value(option, "f16, bf16, f32 or f64", value);
  return *type;
}

double read_amount(std::string_view option, std::string_view value) {
  constexpr std::string_view allowed = "a number, 0 or more";
  const auto amount = given_option{option, value}.number<double>(allowed);
  if (!std::isfinite(amount) || std::signbit(amount)) refuse_value(option, allowed, value);
  return amount;
}

void refuse_value(std::string_view option, std::string_view allowed, std::string_view value) {
  throw error(fmt::format("{} must be {}, not {}", option, allowed, quote(value)));
}

}  // namespace sumscope::study
