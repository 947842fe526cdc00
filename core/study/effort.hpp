// How much a study does on a large input, unless it was asked to be thorough.
#pragma once

#include "base/option_text.hpp"
#include "study/results.hpp"

namespace sumscope::study {

/// At this many, all of `analyze` takes 1.5 CPU seconds and all of `advise` 2.4.
inline constexpr std::uint64_t max_values_in_full = std::uint64_t{1} << 22;

/// Of `advise`'s harder inputs, where those as long as a slice would be more than that.
inline constexpr std::uint64_t abridged_harder_length = 1'000'000;

/// Whether work on `count` values leaves out its slow parts. The report must then name them.
inline bool is_abridged(const question& asked, std::uint64_t count) {
  return !asked.thorough && count > max_values_in_full;
}

/// The note that names them.
inline std::string abridged_note(std::string_view left_out) {
  return "on more than " + std::to_string(max_values_in_full) + " values, left out " +
         std::string(left_out) + "; add " + option_text("thorough") + " to include that";
}

}  // namespace sumscope::study
