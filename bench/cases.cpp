#include "cases.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/number_text.hpp"
#include "peers.hpp"
#include "strategy/job.hpp"

namespace sumscope::bench {
namespace {

slices layout(const bench_case& c, values x) {
  if (!c.axis) return slices::whole(x);
  const auto side = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(c.count)));
  return *c.axis == 0 ? slices{x, 1, side, side} : slices{x, side, side, 1};
}

void measure(benchmark::State& state, const bench_case& c, data_sets& data) {
  const values x = data.get(c.data, c.type, c.count, c.at[condition::offset]);
  if (const peer* p = find_peer(c.subject)) {
    for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(p->sum(x));
  } else {
    choices chosen;
    chosen.at = c.at;
    job work(make_plan(strategy::parse(c.subject), c.type, chosen), layout(c, x));
    for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(work.run().data());
  }
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(x.bytes()));
}

}  // namespace

std::string bench_case::name() const {
  std::string text = fmt::format("{}/{}/{}/n={}", subject, name_of(type), data, count);
  if (axis) text += fmt::format("/axis={}", *axis);
  return at.given().empty() ? text : text + '/' + at.text();
}

std::vector<bench_case> kernel_cases() {
  std::vector<std::string> subjects = {"loop", "eigen", "tbb-deterministic", "mpfr"};
  for (const strategy& s : strategy::all()) {
    if (s.info().cpu != nullptr) subjects.push_back(s.text());
  }
  std::vector<bench_case> cases;
  for (const std::string& subject : subjects) {
    // These take seconds from memory, and are no slower there.
    const bool slow = subject == "mpfr" || subject == "sorted" || subject == "reference";
    for (const dtype type : {dtype::f32, dtype::f64}) {
      cases.push_back({subject, type, in_cache});
      if (!slow) cases.push_back({subject, type, in_memory});
    }
  }
  return cases;
}

void register_cases(const std::vector<bench_case>& cases, data_sets& data) {
  std::set<std::string> names;
  for (const bench_case& c : cases) {
    if (!data.has(c.data) || !names.insert(c.name()).second) continue;
    benchmark::RegisterBenchmark(c.name().c_str(), [c, &data](benchmark::State& state) {
      measure(state, c, data);
    })->UseRealTime();
  }
}

}  // namespace sumscope::bench
