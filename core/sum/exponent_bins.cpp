#include "sum/exponent_bins.hpp"

#include <new>

namespace sumscope {
namespace {

constexpr format layout = format_of(dtype::f64);
constexpr std::uint64_t fraction_mask = layout.implicit_bit() - 1;

constexpr int exponent_of_field(int field) { return layout.quantum_exponent() + field - 1; }

}  // namespace

void exponent_bins::clear(int begin, int end) {
  if (begin >= end) return;
  for (const std::size_t sign : {std::size_t{0}, fields}) {
    std::fill_n(&bin(0, sign + begin), (end - begin) * copies, 0);
  }
}

[[gnu::noinline, gnu::cold]] void exponent_bins::carry(std::size_t sign_and_field) {
  const auto field = static_cast<int>(sign_and_field % fields);
  if (field != 0) total_.add_part({sign_and_field >= fields, 1, exponent_of_field(field) + 64});
}

bool exponent_bins::add(const double* x, std::size_t count, int least_field, int greatest_field) {
  const int begin = std::max(least_field, 1);
  const int end = std::max(greatest_field, 1) + 1;
  if (!bins_) {
    bins_.reset(new (std::nothrow) std::uint64_t[2 * fields * copies]);
    if (!bins_) return false;
    clear(0, 1);
    begin_ = end_ = begin;
  }
  clear(begin, begin_);
  clear(end_, end);
  begin_ = std::min(begin_, begin);
  end_ = std::max(end_, end);

  std::uint64_t* const bins = bins_.get();
  const auto deposit = [&](std::size_t copy, std::size_t index, std::uint64_t significand) {
    std::uint64_t& sum = bins[index * copies + copy];
    if (__builtin_add_overflow(sum, significand, &sum)) [[unlikely]] {
      carry(index);
    }
  };
  // Zeros and subnormals get an implicit bit too, to spare a branch. Their bins are never read.
  const auto deposit_term = [&](std::size_t copy, double term) {
    const std::uint64_t bits = bits_of(term);
    deposit(copy, bits >> layout.fraction_bits(), (bits & fraction_mask) | layout.implicit_bit());
  };
  constexpr std::size_t step = 8;
  std::size_t i = 0;
  for (; i + step <= count; i += step) {
    // The pass that finds the next block's exponents is too short to wait for memory.
    __builtin_prefetch(x + i + count);
#pragma GCC unroll 8
    for (std::size_t k = 0; k < step; ++k) deposit_term(k % copies, x[i + k]);
  }
  for (; i < count; ++i) deposit_term(0, x[i]);

  // A subnormal weighs as the fraction of the lowest normal binade does.
  for (i = 0; least_field == 0 && i < count; ++i) {
    const std::uint64_t bits = bits_of(x[i]);
    if ((bits & layout.infinity()) == 0) {
      deposit(0, (bits >> layout.fraction_bits()) + 1, bits & fraction_mask);
    }
  }
  return true;
}

void exponent_bins::flush() {
  // This many neighbouring exponents fit in one 128-bit integer.
  constexpr int group = 48;
  for (int first = begin_; first < end_; first += group) {
    int128 sum = 0;
    for (int field = std::min(first + group, end_) - 1; field >= first; --field) {
      sum *= 2;
      for (std::size_t copy = 0; copy < copies; ++copy) {
        sum += int128{bin(copy, field)} - bin(copy, fields + field);
      }
    }
    const auto magnitude = static_cast<uint128>(sum < 0 ? -sum : sum);
    const int exponent = exponent_of_field(first);
    total_.add_part({sum < 0, static_cast<std::uint64_t>(magnitude), exponent});
    total_.add_part({sum < 0, static_cast<std::uint64_t>(magnitude >> 64), exponent + 64});
  }
}

}  // namespace sumscope
