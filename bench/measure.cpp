#include "measure.hpp"

#include <benchmark/benchmark.h>

#include <cmath>
#include <set>

#include "base/error.hpp"
#include "operation/truth.hpp"
#include "peers.hpp"
#include "strategy/device_job.hpp"
#include "strategy/job.hpp"
#include "sum/gather.hpp"

namespace sumscope::bench {
namespace {

slices layout(const bench_case& c, values x) {
  if (!c.axis) return slices::whole(x);
  const auto side = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(c.count)));
  return *c.axis == 0 ? slices{x, 1, side, side} : slices{x, side, side, 1};
}

template <class Job>
bool set_time_on_card(benchmark::State& state, Job& work) {
  // Enough launches that the events' own cost is small beside them.
  constexpr std::uint64_t launches = 8;
  const std::optional<double> seconds = work.time(launches);
  if (seconds) {
    state.SetIterationTime(*seconds / launches);
  } else {
    state.SkipWithError("no time: the CUDA run time has no clock, or the host transposed the data");
  }
  return seconds.has_value();
}

// One case, with what it has returned in all its repetitions so far. With an axis, the counters
// describe the first slice.
class measurement {
 public:
  measurement(bench_case c, data_sets& data) : case_(std::move(c)), data_(&data) {}

  void repeat(benchmark::State& state) {
    const slices x =
        layout(case_, data_->get(case_.data, case_.type, case_.count, case_.at[condition::offset]));
    if (!truth_) {
      for_each_slice(x, 0, 1, [&](std::uint64_t, values first) { truth_ = true_result(first); });
    }
    const peer* const p = find_peer(case_.subject);
    const dtype result_type = p != nullptr                      ? time_peer(state, *p, x.all)
                              : case_.subject == cub_gpu_to_gpu ? time_cub_gpu_to_gpu(state, x)
                                                                : time_strategy(state, x);

    double worst = 0;
    for (const std::uint64_t bits : results_) {
      const deviation error = deviation_of(from_bits<double>(bits), *truth_, result_type);
      worst =
          std::max(worst, std::abs(error.ulps.value_or(error.correctly_rounded ? 0 : INFINITY)));
    }
    // JSON has no infinity, so a sum that overflowed has no error counter.
    if (std::isfinite(worst)) state.counters["error_ulp"] = worst;
    state.counters["distinct"] = static_cast<double>(results_.size());
    state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(x.all.bytes()));
  }

 private:
  void note(double result) {
    if (bits_of(result) != last_ || results_.empty()) results_.insert(last_ = bits_of(result));
  }

  dtype time_peer(benchmark::State& state, const peer& p, values x) {
    const auto threads =
        static_cast<unsigned>(std::max<std::uint64_t>(case_.at[condition::threads], 1));
    note(p.sum(x, threads));
    for ([[maybe_unused]] auto iteration : state) note(p.sum(x, threads));
    return x.type;
  }

  dtype time_strategy(benchmark::State& state, const slices& x) {
    job work(case_.make_plan(strategy::parse(case_.subject)), x);
    note(work.run()[0]);
    for ([[maybe_unused]] auto iteration : state) {
      if (case_.cuda && !set_time_on_card(state, work)) break;
      note(work.run()[0]);
    }
    return work.what().types.round_to;
  }

  dtype time_cub_gpu_to_gpu(benchmark::State& state, const slices& x) {
    device_job work({gpu::kernel::cub_gpu_to_gpu, {case_.type, case_.type}}, x);
    for ([[maybe_unused]] auto iteration : state) {
      if (!set_time_on_card(state, work)) break;
      double result = 0;
      work.run(&result);
      note(result);
    }
    return case_.type;
  }

  bench_case case_;
  data_sets* data_;
  std::optional<exact_number> truth_;
  std::set<std::uint64_t> results_;
  std::uint64_t last_ = 0;
};

}  // namespace

void register_cases(const std::vector<bench_case>& cases, data_sets& data) {
  std::set<std::string> names;
  for (const bench_case& c : cases) {
    if (!data.has(c.data) || !names.insert(c.name()).second) continue;
    auto* const registered = benchmark::RegisterBenchmark(
        c.name().c_str(), [kept = std::make_shared<measurement>(c, data)](benchmark::State& state) {
          kept->repeat(state);
        });
    if (c.cuda) {
      // Left to itself, the library would fill its minimum time with microsecond kernels, each of
      // which costs the host far more.
      registered->UseManualTime()->Iterations(10);
    } else {
      registered->UseRealTime();
    }
  }
}

}  // namespace sumscope::bench
