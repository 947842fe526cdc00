#include "sum/exponent_bins.hpp"

#include <algorithm>
#include <new>

namespace sumscope {
namespace {

void add_wide_part(long_accumulator& total, int128 sum, int exponent) {
  const auto size = static_cast<uint128>(sum < 0 ? -sum : sum);
  total.add_part({sum < 0, static_cast<std::uint64_t>(size), exponent});
  total.add_part({sum < 0, static_cast<std::uint64_t>(size >> 64), exponent + 64});
}

// In quanta. A block's fractions fit 63 bits.
template <class T>
std::int64_t sum_subnormals(const T* x, std::size_t count) {
  constexpr format f = format_of(dtype_of<T>);
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t bits = bits_of(x[i]);
    const std::uint64_t size = bits & (f.sign_bit() - 1);
    const std::uint64_t sign = 0 - (bits >> (f.width() - 1));
    sum += ((size < f.implicit_bit() ? size : 0) ^ sign) - sign;
  }
  return static_cast<std::int64_t>(sum);
}

}  // namespace

bool exponent_bins::open() {
  if (table_) return true;
  kernel_ = bin_kernel_for(type_, simd_);
  table_.reset(new (std::nothrow) std::uint64_t[bin_copies * bin_pitch(type_)]());
  return table_ != nullptr;
}

void exponent_bins::add(const void* x, std::size_t count, bool from_memory, block_sum& block) {
  kernel_(x, count, from_memory, table_.get(), total_, block);
  begin_ = std::min(begin_, block.min_field);
  end_ = std::max(end_, block.max_field + 1);
  // Zeros and subnormals have no implicit bit, so their bins are wrong. Cleared after each block,
  // they never wrap.
  const format f = format_of(type_);
  for (std::size_t copy = 0; copy < bin_copies; ++copy) {
    std::uint64_t* const bins = &table_[copy * bin_pitch(type_)];
    bins[0] = bins[std::size_t{1} << f.exponent_bits] = 0;
  }
  if (block.min_field != 0) return;
  add_wide_part(total_,
                type_ == dtype::f64 ? sum_subnormals(static_cast<const double*>(x), count)
                                    : sum_subnormals(static_cast<const float*>(x), count),
                f.quantum_exponent());
}

// Each field weighs twice the one before, so a group of them is summed by Horner's rule.
void exponent_bins::flush() {
  constexpr int group = 48;
  const format f = format_of(type_);
  const std::size_t pitch = bin_pitch(type_);
  const std::size_t negative = std::size_t{1} << f.exponent_bits;
  for (int first = std::max(begin_, 1); first < end_; first += group) {
    int128 sum = 0;
    for (int field = std::min(first + group, end_) - 1; field >= first; --field) {
      int128 here = 0;
      for (std::size_t copy = 0; copy < bin_copies; ++copy) {
        const std::uint64_t* const bin = &table_[copy * pitch + field];
        here += int128{bin[0]} - bin[negative];
      }
      sum = 2 * sum + here;
    }
    add_wide_part(total_, sum, f.quantum_exponent() + first - 1);
  }
}

}  // namespace sumscope
