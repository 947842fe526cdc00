#pragma once

#include <benchmark/benchmark.h>

#include <map>
#include <optional>

#include "cases.hpp"

namespace sumscope::bench {

/// Passes results on to Google Benchmark's own display, one row a case, and keeps each case's least
/// time: on a shared machine, interference only ever adds.
class recorder : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

  /// Nothing for a case that did not run.
  std::optional<double> ns_per_element(const bench_case& c) const;

  /// The best rate of the row with this name, or nothing if it did not run.
  std::optional<double> bytes_per_second(const std::string& name) const;

  /// Whether standard output is for people, so that tables may follow the rows.
  bool on_console() const;

 private:
  benchmark::BenchmarkReporter* display_ = benchmark::CreateDefaultDisplayReporter();
  std::map<std::string, double> min_seconds_;
  std::map<std::string, double> best_rates_;
};

}  // namespace sumscope::bench
