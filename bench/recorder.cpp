#include "recorder.hpp"

#include <algorithm>

namespace sumscope::bench {

bool recorder::ReportContext(const Context& context) { return display_->ReportContext(context); }

void recorder::ReportRuns(const std::vector<Run>& runs) {
  std::vector<Run> shown;
  for (const Run& run : runs) {
    const bool single = run.run_type == Run::RT_Iteration;
    if (single && run.iterations != 0 && run.real_accumulated_time > 0) {
      const double seconds = run.real_accumulated_time / static_cast<double>(run.iterations);
      double& least = min_seconds_.try_emplace(run.run_name.function_name, seconds).first->second;
      least = std::min(least, seconds);
      if (const auto rate = run.counters.find("bytes_per_second"); rate != run.counters.end()) {
        double& best = best_rates_[run.run_name.function_name];
        best = std::max(best, rate->second.value);
      }
    }
    if (!on_console() || (single ? run.repetitions <= 1 : run.aggregate_name == "median")) {
      shown.push_back(run);
    }
  }
  if (!shown.empty()) display_->ReportRuns(shown);
}

void recorder::Finalize() { display_->Finalize(); }

std::optional<double> recorder::ns_per_element(const bench_case& c) const {
  const auto found = min_seconds_.find(c.name());
  if (found == min_seconds_.end()) return std::nullopt;
  return found->second * 1e9 / static_cast<double>(c.count);
}

std::optional<double> recorder::bytes_per_second(const std::string& name) const {
  const auto found = best_rates_.find(name);
  return found == best_rates_.end() ? std::nullopt : std::optional(found->second);
}

bool recorder::on_console() const {
  return dynamic_cast<const benchmark::ConsoleReporter*>(display_) != nullptr;
}

}  // namespace sumscope::bench
