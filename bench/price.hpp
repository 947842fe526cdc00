#pragma once

#include "recorder.hpp"

namespace sumscope::bench {

/// The price of determinism, as Markdown: for each guarantee, the cheapest strategy that gives it,
/// as a ratio to the fastest peer. Empty if the cases that ran allow no such ratio.
std::string price_table(const std::vector<bench_case>& cases, const recorder& results);

}  // namespace sumscope::bench
