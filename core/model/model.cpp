#include "model/model.hpp"

#include <cmath>

#include "model/bounds.hpp"

namespace sumscope {

std::vector<double> model::results_of_runs(values x, std::span<const std::uint64_t> runs) const {
  std::vector<double> results(runs.size(), result(x));
  return results;
}

std::optional<double> model::bound(values x, double value) const {
  if (!std::isfinite(value)) return std::nullopt;
  const std::optional<double> accumulation = accumulation_bound(x);
  double total = accumulation.value_or(0);
  const bool is_mean = types_.end == ending::mean;
  if (is_mean && total != 0) total = inflate(total / static_cast<double>(x.count), 2);
  if (!accumulation || is_mean || !holds(types_.round_to, types_.accumulate)) {
    // A sum that rounds to zero in a type that reaches as low as its terms is zero.
    const bool exactly_zero =
        value == 0 && !is_mean &&
        format_of(types_.round_to).quantum_exponent() <= format_of(x.type).quantum_exponent();
    total = add_up(total, exactly_zero ? 0 : half_spacing(value, types_.round_to));
  }
  return std::isfinite(total) ? std::optional(total) : std::nullopt;
}

}  // namespace sumscope
