#include "suite.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "gpu_kernels/common/device.hpp"
#include "sum/threads.hpp"

namespace sumscope::bench {
namespace {

using enum condition;

// For f32: 16 KiB in L1, 256 KiB in L2, 8 MiB in L3, and 256 MiB.
constexpr std::uint64_t sizes[] = {4096, in_cache, std::uint64_t{1} << 21, in_memory};

// These would take seconds a run from memory.
bool is_slow(std::string_view subject) {
  return subject == "mpfr" || subject == "sorted" || subject == "reference" ||
         subject == "gpu-atomic";
}

/// A condition to vary. Its usual value is the one that the case has anyway.
struct variation {
  condition varied;
  std::vector<std::uint64_t> others;
  /// The size at which it shows most.
  std::uint64_t size;
};

std::vector<variation> variations(bool cuda) {
  if (cuda) {
    return {
        {offset, {1}, in_memory}, {grid, {132, 8448}, in_memory}, {block, {64, 1024}, in_memory}};
  }
  const std::span<const unsigned> widths = simd_widths();
  std::vector<std::uint64_t> thread_counts;
  for (unsigned count = 2; count < available_cores(); count *= 4) thread_counts.push_back(count);
  thread_counts.push_back(std::max(available_cores(), 2U));
  return {{offset, {1}, in_cache},
          {simd, {widths.begin(), widths.end() - 1}, in_cache},
          {threads, thread_counts, in_memory}};
}

// The strategy as it would run, since the card settles some of its parameters.
std::optional<std::string> name_here(const strategy& s, const bench_case& c) {
  try {
    return c.make_plan(s).how.text();
  } catch (const error&) {
    return std::nullopt;
  }
}

void add_cases(std::vector<bench_case>& cases, const bench_case& base, condition_set used,
               extent wanted) {
  if (base.count == in_memory && is_slow(base.subject)) return;
  std::vector<bench_case> family = {base};
  for (const variation& v : variations(base.cuda)) {
    if (!used.contains(v.varied)) continue;
    if (wanted == extent::standard && (base.type != dtype::f32 || base.count != v.size)) continue;
    const std::size_t parents = wanted == extent::full ? family.size() : 1;
    for (std::size_t i = 0; i < parents; ++i) {
      for (const std::uint64_t value : v.others) {
        family.push_back(family[i]);
        family.back().at.set(v.varied, value);
      }
    }
  }
  cases.insert(cases.end(), family.begin(), family.end());
}

void add_strategy(std::vector<bench_case>& cases, const strategy& s, bool cuda, extent wanted) {
  condition_set used = s.info().obeys;
  for (const condition c : s.info().depends_on.members()) used.insert(c);
  for (const dtype type : all_dtypes) {
    for (const std::uint64_t size : sizes) {
      bench_case base{.subject = s.text(), .type = type, .count = size, .cuda = cuda};
      // Every strategy starts from one thread, so that the rows compare.
      if (s.info().depends_on.contains(threads)) base.at.set(threads, 1);
      const std::optional<std::string> name = name_here(s, base);
      if (!name) continue;
      base.subject = *name;
      add_cases(cases, base, used, wanted);
    }
  }
}

}  // namespace

std::vector<bench_case> suite(extent wanted) {
  const bool has_gpu_to_gpu =
      gpu::built_cub().has_gpu_to_gpu && std::holds_alternative<gpu::card>(gpu::find_card());
  const std::pair<const char*, condition_set> peers[] = {
      {"loop", {}}, {"eigen", {offset}}, {"tbb-deterministic", {threads}}, {"mpfr", {}}};
  std::vector<bench_case> cases;
  for (const dtype type : {dtype::f32, dtype::f64}) {
    for (const std::uint64_t size : sizes) {
      for (const auto& [name, used] : peers) add_cases(cases, {name, type, size}, used, wanted);
      if (has_gpu_to_gpu) {
        cases.push_back(
            {.subject = std::string(cub_gpu_to_gpu), .type = type, .count = size, .cuda = true});
      }
    }
  }
  for (const bool cuda : {false, true}) {
    for (const strategy& s : strategy::all()) add_strategy(cases, s, cuda, wanted);
  }
  return cases;
}

}  // namespace sumscope::bench
