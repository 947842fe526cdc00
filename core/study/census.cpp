#include "study/census.hpp"

#include <cmath>
#include <vector>

namespace sumscope::study {

std::optional<int> census::top() const {
  if (largest == 0) return std::nullopt;
  return std::max(total().abs(), rational::of(largest).abs()).binary_exponent();
}

std::uint64_t census::count(std::size_t side, int exponent) const {
  std::uint64_t found = 0;
  for (const auto& [own, each] : binades[side]) found += own < exponent ? each.count : 0;
  return found;
}

census take_census(values x, progress& monitor) {
  constexpr int least = format_of(dtype::f64).quantum_exponent();
  constexpr int count = format_of(dtype::f64).max_exponent() - least + 1;
  const int least_normal = 1 - format_of(x.type).max_exponent();
  census found;
  std::vector<std::array<census::binade, 2>> binades(count);
  std::array<long_accumulator, 2> sums;
  for (std::uint64_t i = 0; i < x.count; ++i) {
    if (i % (1 << 20) == 0)
      monitor.report("counting", static_cast<double>(i) / static_cast<double>(x.count));
    const double value = x[i];
    const std::size_t side = std::signbit(value) ? 1 : 0;
    if (value == 0 || !std::isfinite(value)) {
      ++(value == 0 ? found.zeros[side] : std::isinf(value) ? found.infinities[side] : found.nans);
      continue;
    }
    const int exponent = std::ilogb(value);
    census::binade& own = binades[exponent - least][side];
    if (own.count++ == 0) own.first = value;
    found.subnormals += exponent < least_normal ? 1 : 0;
    if (std::abs(value) > std::abs(found.largest)) found.largest = value;
    sums[side].add(value);
  }
  for (const std::size_t side : {0, 1}) {
    found.sums[side] = true_result(sums[side]);
    for (int i = 0; i < count; ++i) {
      if (binades[i][side].count != 0) found.binades[side][least + i] = binades[i][side];
    }
  }
  return found;
}

}  // namespace sumscope::study
