#include "sum/exponent_bins.hpp"

#include <algorithm>
#include <new>

namespace sumscope {
namespace {

// Adds the bins of the fields in [begin, end), whose weights double from each to the next.
void add_fields(long_accumulator& total, const bin_table& table, int begin, int end) {
  int128 sum = 0;
  for (int field = end - 1; field >= begin; --field) {
    int128 row = 0;
    for (const std::int64_t bin : table.bins[field]) row += bin;
    sum = 2 * sum + row;
  }
  const auto magnitude = static_cast<uint128>(sum < 0 ? -sum : sum);
  const int exponent = bin_table::exponent_of(begin);
  total.add_part({sum < 0, static_cast<std::uint64_t>(magnitude), exponent});
  total.add_part({sum < 0, static_cast<std::uint64_t>(magnitude >> 64), exponent + 64});
}

}  // namespace

bool exponent_bins::open() {
  if (!table_) table_.reset(new (std::nothrow) bin_table());
  return table_ != nullptr;
}

void exponent_bins::add(const double* x, std::size_t count, bool from_memory, block_sum& block) {
  bin_kernel_for(simd_)(x, count, from_memory, *table_, total_, block);
  begin_ = std::min(begin_, block.least_field);
  end_ = std::max(end_, block.greatest_field + 1);
}

void exponent_bins::flush() {
  if (!table_) return;
  // This many neighbouring exponents fit in one 128-bit integer.
  constexpr int group = 48;
  add_fields(total_, *table_, 0, 1);
  for (int first = std::max(begin_, 1); first < end_; first += group) {
    add_fields(total_, *table_, first, std::min(first + group, end_));
  }
}

}  // namespace sumscope
