#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>

#include "sum/keyed.hpp"

namespace sumscope {

void check_keys(const slices& x, std::uint64_t first, std::uint64_t rows) {
  const std::uint64_t count = x.key_count;
  const std::span part = x.keys.subspan(first, rows);
  // One of the two is negative for a number out of range. With no branch, the loop is vectorised.
  std::uint64_t signs = 0;
  for (const std::uint64_t number : part) signs |= number | (count - 1 - number);
  if (signs >> 63 == 0) return;
  const auto bad = std::ranges::find_if(part, [&](std::uint64_t n) { return n >= count; });
  throw std::out_of_range("index " + std::to_string(*bad) + ", at position " +
                          std::to_string(&*bad - x.keys.data()) +
                          ", is out of range for a size of " + std::to_string(count));
}

rows_by_key::rows_by_key(const slices& x, const std::vector<bool>& wanted)
    : starts_(x.key_count + 2) {
  for (const std::int64_t key : x.keys) {
    if (wanted.empty() || wanted[key]) ++starts_[key + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(starts_.back());
  for (std::uint64_t row = 0; const std::int64_t key : x.keys) {
    if (wanted.empty() || wanted[key]) rows_[starts_[key + 1]++] = row;
    ++row;
  }
}

}  // namespace sumscope
