#include "sum/exponent_bins.hpp"

#include <algorithm>
#include <new>

#include "sum/prefetch.hpp"

namespace sumscope {

bool exponent_bins::open() {
  if (table_ != nullptr) return true;
  kernels_ = &bin_kernels_for(simd_);
  // No row may straddle two cache lines.
  const std::size_t bytes = bin_rows * bin_copies * sizeof(std::int64_t);
  std::size_t room = bytes + cache_line;
  storage_.reset(new (std::nothrow) std::int64_t[room / sizeof(std::int64_t)]());
  void* start = storage_.get();
  if (start != nullptr)
    table_ = static_cast<std::int64_t*>(std::align(cache_line, bytes, start, room));
  return table_ != nullptr;
}

void exponent_bins::add(const double* x, std::size_t count, bool from_memory, block_sum& block) {
  kernels_->add(x, count, from_memory, table_, total_, block);
  begin_ = std::min(begin_, block.min_field);
  end_ = std::max(end_, block.max_field + 1);
}

void exponent_bins::flush() {
  if (table_ == nullptr) return;
  // The subnormals' row weighs as much as the next, not half.
  kernels_->gather(table_, 0, 1, total_);
  kernels_->gather(table_, std::max(begin_, 1), end_, total_);
}

}  // namespace sumscope
