#include "targets.hpp"

#include <fmt/format.h>

namespace sumscope::bench {
namespace {

struct ratio {
  bench_case ours;
  bench_case peer;
  double limit;
};

struct target {
  std::string label;
  std::vector<ratio> ratios;  // one for each column
};

constexpr dtype column_types[] = {dtype::f32, dtype::f64};

target against(const std::string& subject, const std::string& peer, const std::string& data,
               double cache_limit, double memory_limit) {
  target made{fmt::format("{} / {}, {}", subject, peer, data), {}};
  for (const std::uint64_t n : {in_cache, in_memory}) {
    for (const dtype type : column_types) {
      made.ratios.push_back({{subject, type, n, data},
                             {peer, type, n, data},
                             n == in_cache ? cache_limit : memory_limit});
    }
  }
  return made;
}

target wide_data(double f32_limit, double f64_limit) {
  target made = against("exact", "loop", "wide", f64_limit, f64_limit);
  for (ratio& r : made.ratios) {
    if (r.ours.type == dtype::f32) r.limit = f32_limit;
  }
  return made;
}

// On a CPU with wider vectors too, the AVX2 kernel is asked for by name.
target on_avx2(double limit) {
  target made = against("exact", "loop", "normal", limit, limit);
  if (widest_simd() <= 256) return made;
  made.label = "exact at simd=256 / loop, normal";
  for (ratio& r : made.ratios) r.ours.at.set(condition::simd, 256);
  return made;
}

target sixteen_bits(const std::string& subject) {
  target made{subject + ", 16-bit / f32", {}};
  for (const std::uint64_t n : {in_cache, in_memory}) {
    for (const dtype type : {dtype::f16, dtype::bf16}) {
      made.ratios.push_back({{subject, type, n}, {subject, dtype::f32, n}, 1});
    }
  }
  return made;
}

struct section {
  std::string heading;
  std::vector<target> targets;
};

std::vector<section> sections() {
  target short_sum{"exact_sum / loop, 100 values", {}};
  target axes[] = {{"fixed, 4096×4096, axis 0 / whole", {}},
                   {"fixed, 4096×4096, axis 1 / whole", {}}};
  target columns{"exact, 4096×4096, axis 0 / whole", {}};
  constexpr std::uint64_t n = std::uint64_t{4096} * 4096;
  for (const dtype type : column_types) {
    short_sum.ratios.push_back({{"exact_sum", type, 100}, {"loop", type, 100}, 2});
    columns.ratios.push_back({{"exact", type, n, "normal", 0}, {"exact", type, n}, 2});
    for (const int axis : {0, 1}) {
      axes[axis].ratios.push_back({{"fixed", type, n, "normal", axis}, {"fixed", type, n}, 2});
    }
  }
  return {
      {"f32, 65,536 | f64, 65,536 | f32, 2^26 | f64, 2^26",
       {against("fixed", "eigen", "normal", 1.1, 1.05),
        against("kahan:lanes=64", "eigen", "normal", 2.5, 1.15),
        against("exact", "eigen", "normal", 2.5, 1.1), on_avx2(0.45),
        against("exact", "loop", "weights", 0.4, 0.6), against("exact", "loop", "relu", 0.4, 0.6),
        against("exact", "loop", "softmax", 0.4, 0.6), wide_data(0.6, 1),
        against("exact", "loop", "outliers", 1.2, 1.2),
        against("exact", "loop", "quarter-wide", 1.2, 1.2)}},
      {"f16, 65,536 | bf16, 65,536 | f16, 2^26 | bf16, 2^26",
       {sixteen_bits("fixed"), sixteen_bits("exact")}},
      {"f32 | f64", {short_sum, axes[0], axes[1], columns}}};
}

std::optional<std::string> row(const target& t, const recorder& results) {
  std::string text = "| " + t.label;
  bool any = false;
  for (const ratio& r : t.ratios) {
    const std::optional<double> ours = results.ns_per_element(r.ours);
    const std::optional<double> peer = results.ns_per_element(r.peer);
    if (ours && peer) {
      const double value = *ours / *peer;
      text += fmt::format(" | {:.2f} ({}{})", value, value > r.limit ? "misses " : "≤ ", r.limit);
      any = true;
    } else {
      text += " | not run";
    }
  }
  return any ? std::optional(text + " |\n") : std::nullopt;
}

}  // namespace

std::vector<bench_case> target_cases() {
  std::vector<bench_case> cases;
  for (const section& s : sections()) {
    for (const target& t : s.targets) {
      for (const ratio& r : t.ratios) cases.insert(cases.end(), {r.ours, r.peer});
    }
  }
  return cases;
}

std::string target_table(const recorder& results) {
  std::string text;
  for (const section& s : sections()) {
    std::string rows;
    for (const target& t : s.targets) rows += row(t, results).value_or("");
    if (rows.empty()) continue;
    text += fmt::format("\n| Ratio of times (target) | {} |\n| ---", s.heading);
    for (std::size_t i = 0; i < s.targets[0].ratios.size(); ++i) text += " | ---";
    text += " |\n" + rows;
  }
  return text;
}

}  // namespace sumscope::bench
