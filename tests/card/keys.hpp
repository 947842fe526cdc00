// Seeded indices for sums by index, and those sums on the CPU.
#pragma once

#include "base/philox.hpp"
#include "strategy/job.hpp"

namespace sumscope::test {

/// Recordings hold the results for these, so they must not change.
inline std::vector<std::int32_t> drawn_keys(std::uint64_t rows, std::uint64_t segments) {
  philox_sequence random(segments);
  std::vector<std::int32_t> keys(rows);
  constexpr std::uint64_t period = 1'000'003;
  for (std::uint64_t i = 0; i < std::min(rows, period); ++i) {
    keys[i] = static_cast<std::int32_t>(random.below(segments));
  }
  for (std::uint64_t i = period; i < rows; i += period) {
    std::copy_n(keys.data(), std::min(period, rows - i), keys.data() + i);
  }
  return keys;
}

/// The exact sum of each column of those rows of the matrix `x` that have this key.
inline std::vector<double> sums_of_key(const slices& x, std::span<const std::int32_t> keys,
                                       std::int32_t key) {
  const dtype type = x.all.type;
  const std::size_t row_bytes = x.inner * size_of(type);
  const auto rows =
      static_cast<std::uint64_t>(std::count(keys.data(), keys.data() + x.length, key));
  array_buffer chosen(type, rows * x.inner);
  auto* next = static_cast<std::byte*>(chosen.data());
  for (const std::int32_t* at = keys.data(); at != keys.data() + x.length; ++at) {
    if (*at != key) continue;
    std::memcpy(next, x.all.part((at - keys.data()) * x.inner, x.inner).data, row_bytes);
    next += row_bytes;
  }
  job exact(make_plan(strategy::parse("exact"), type), {chosen.view(), 1, rows, x.inner});
  const std::span<const double> sums = exact.run();
  return {sums.begin(), sums.end()};
}

}  // namespace sumscope::test
