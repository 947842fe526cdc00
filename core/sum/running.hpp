// Exact prefix sums and windows, on SIMD and threads.
#pragma once

#include <sumscope/running.hpp>

#include "sum/term_totals.hpp"

namespace sumscope {

/// Writes an array like `x`, with each slice's prefix sums in its place. `before`, unless it is
/// empty, has for each slice the terms that came before it.
void exact_prefixes(const slices& x, const output_rule& rule, execution how, output_array out,
                    std::span<const term_totals> before = {});

/// The same with `window_count` outputs in place of each slice. `window` is at least 1.
void exact_windows(const slices& x, std::uint64_t window, const output_rule& rule, execution how,
                   output_array out);

}  // namespace sumscope
