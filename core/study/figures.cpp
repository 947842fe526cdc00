#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "study/wording.hpp"

namespace sumscope::study {

std::string figure(double value) { return figure(exact_number::of(value)); }

std::string figure(const exact_number& value) {
  const double nearest = value.round_to(dtype::f64);
  const bool whole = std::abs(nearest) >= 10 && std::abs(nearest) < 1e6;
  return whole ? fmt::format("{:.0f}", nearest) : value.text(2);
}

std::string bound_figure(double bound) {
  if (bound == 0) return "0";
  const rational exact = rational::of(bound);
  // One decade low, in case the logarithm rounded up to a whole number.
  for (int tens = static_cast<int>(std::floor(std::log10(bound))) - 2;; ++tens) {
    const double units = std::ceil((exact / rational::of_integer(1, 0, tens)).round_up());
    if (units <= 100) return figure({rational::of_integer(static_cast<int>(units), 0, tens)});
  }
}

std::string ulps_text(double ulps) {
  const std::string size = figure(std::abs(ulps));
  return size + (size == "1" ? " ulp" : " ulps");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string guarantee_text(const plan& p) {
  const condition_set depends = p.depends_on();
  if (depends.empty()) return "anywhere, any order";
  if (depends.contains(condition::run)) return "no: a race";
  std::vector<std::string> needs;
  for (const condition c : depends.members()) {
    if (c == condition::shuffle) continue;
    needs.push_back(fmt::format("{}={}", name_of(c), p.at[c]));
  }
  return needs.empty() ? "anywhere" : fmt::format("at {}", fmt::join(needs, " "));
}

}  // namespace sumscope::study
