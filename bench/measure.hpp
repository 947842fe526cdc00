#pragma once

#include "cases.hpp"
#include "data.hpp"

namespace sumscope::bench {

/// Registers each case with Google Benchmark once, leaving out those whose data is not there.
/// `data` must outlive the run.
void register_cases(const std::vector<bench_case>& cases, data_sets& data);

}  // namespace sumscope::bench
