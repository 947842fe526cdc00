// A recording of what a card computed from generated inputs. It is JSON:
//
//   version   1
//   card      name, arch, sms, driver, runtime, cub, and whether it was `simulated`
//   sums      cases that have one result, each with its `bits`
//   races     cases with the number of runs that gave each of their `results`
//   keyed     matrices summed into `segments` rows by `drawn_keys`: the `bits` of the exact sums,
//             and how many `distinct` results some `runs` of the racing kernel gave
//   samples   the bits of the interpreter's sample kernels, by name
//
// A case has a generator as its `input`, `dtype`, `shape` (outer, length, inner), `strategy`,
// `accumulate`, `op` and the conditions `at`.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/number_text.hpp"
#include "io/generator.hpp"
#include "strategy/job.hpp"
#include "study/sweep/grid.hpp"

namespace sumscope::test {

using json = nlohmann::ordered_json;

inline constexpr int recording_version = 1;
/// The elements of the longest input that the interpreter is given.
inline constexpr std::uint64_t longest_interpreted = 10'000;

template <class Range>
std::string digest_of(const Range& words) {
  std::uint64_t hash = 1;
  for (const auto word : words) hash = study::mixed(hash, std::bit_cast<std::uint64_t>(word));
  return fmt::format("{:016x}", hash);
}

/// One result as a hex float, or a digest of several.
inline std::string bits_text(std::span<const double> results) {
  return results.size() == 1 ? hex_text(results[0]) : digest_of(results);
}

inline std::string bits_text(values results) {
  std::vector<double> wide(results.count);
  for (std::uint64_t i = 0; i < results.count; ++i) wide[i] = results[i];
  return bits_text(wide);
}

inline dtype type_of(const json& name) { return parse_dtype(name.get<std::string>()).value(); }

inline plan plan_of_case(const json& c, backend where) {
  choices chosen;
  if (c.contains("accumulate")) chosen.accumulate = type_of(c["accumulate"]);
  chosen.op = operation::parse(c.value("op", "sum")).value();
  chosen.at = conditions::parse(c.value("at", ""));
  chosen.where = where;
  return make_plan(strategy::parse(c.at("strategy").get<std::string>()), type_of(c.at("dtype")),
                   chosen);
}

/// Generates the inputs of cases, once for those that follow each other with the same one.
class case_inputs {
 public:
  slices of(const json& c) {
    const auto [outer, length, inner] = c.at("shape").get<std::array<std::uint64_t, 3>>();
    const std::string wanted =
        fmt::format("{},n={}", c.at("input").get<std::string>(), outer * length * inner);
    const dtype type = type_of(c.at("dtype"));
    if (wanted != generator_ || type != data_.view().type) data_ = io::generate(wanted, type);
    generator_ = wanted;
    return {data_.view(), outer, length, inner};
  }

 private:
  std::string generator_;
  array_buffer data_;
};

/// Runs tests/ptx/samples on whichever CUDA run time is linked.
json sample_results();

}  // namespace sumscope::test
