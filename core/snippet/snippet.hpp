// Code to paste that has the bits of a plan. It is built from the plan alone, so no text from a
// user's file can reach it.
#pragma once

#include "strategy/plan.hpp"

namespace sumscope {

enum class language : std::uint8_t { cpp, cuda, python };

/// As `--code` spells it.
std::string_view name_of(language written_in);
/// `C++`, `CUDA` or `Python`.
std::string_view title_of(language written_in);

struct snippet {
  language written_in = language::cpp;
  dtype storage = dtype::f64;
  /// Defines `reduce_sum`, `reduce_var` or the like for one slice. Only a NaN's bits may differ
  /// from the plan's, and those of a mean or a variance in f32 of 2^28 terms or more, which is
  /// rounded twice.
  std::string code;
  /// Whether it calls the kernel that sumscope times, as opposed to spelling the order out.
  bool calls_library = false;
};

/// Nothing where the strategy cannot be had in that language with those types.
std::optional<snippet> write_snippet(const plan& p, language written_in);

/// The same where each rank holds a shard of the slice. `reduce_sum` or `reduce_mean` then also
/// takes a function that gathers the ranks' bytes. Only `exact` has such code, and only for a CPU.
std::optional<snippet> write_sharded_snippet(const plan& p, language written_in);

}  // namespace sumscope
