#pragma once

#include <algorithm>
#include <array>

#include "number/limbs.hpp"

namespace sumscope {

/// Whether a total is divided by its count before it is rounded.
enum class ending : std::uint8_t { sum, mean };

/// An exact sum on the host, one term at a time. It is wide enough for 2^64 exact products of
/// doubles (2^-2148 to 2^2048), and works only on the limbs that its terms have reached.
class long_accumulator {
 public:
  static constexpr int base_exponent = -2176;
  /// Digits up to 2^2112. The limbs above them are room for a term's upper digits and the sign.
  static constexpr int digit_count = 134;
  static constexpr int limb_count = digit_count + 4;

  /// Adds one term and counts it.
  template <element T>
  void add(T term) {
    constexpr format f = format_of(dtype_of<T>);
    const std::uint64_t bits = bits_of(term);
    note(seen_in(bits, f), 1);
    if (is_finite(bits, f)) add_part(decode(bits, f));
  }

  /// Adds a part of the total. The terms behind it are counted by `note`.
  void add_part(scaled part) {
    if (part.significand == 0) return;
    const digits d = to_digits(part, base_exponent);
    limbs_[d.index] += d.low;
    limbs_[d.index + 1] += d.middle;
    limbs_[d.index + 2] += d.high;
    begin_ = std::min(begin_, d.index);
    end_ = std::max(end_, d.index + 3);
    if (++load_ >= max_load) carry();
  }

  /// Adds ±a·b·2^exponent as a part.
  void add_product(bool negative, std::uint64_t a, std::uint64_t b, int exponent) {
    const uint128 product = uint128{a} * b;
    add_part({negative, static_cast<std::uint64_t>(product), exponent});
    add_part({negative, static_cast<std::uint64_t>(product >> 64), exponent + 64});
  }

  /// The same for two finite doubles.
  void add_product(double x, double y) {
    const scaled a = decode(bits_of(x), format_of(dtype::f64));
    const scaled b = decode(bits_of(y), format_of(dtype::f64));
    add_product(a.negative != b.negative, a.significand, b.significand, a.exponent + b.exponent);
  }

  void note(std::uint32_t flags, std::uint64_t terms) {
    flags_ |= flags;
    count_ += terms;
  }

  void merge(const long_accumulator& other) {
    for (int i = other.begin_; i < other.end_; ++i) limbs_[i] += other.limbs_[i];
    begin_ = std::min(begin_, other.begin_);
    end_ = std::max(end_, other.end_);
    note(other.flags_, other.count_);
    load_ += other.load_;
    if (load_ >= max_load) carry();
  }

  /// Takes away the total and the count of `other`. Flags are only ever gained.
  void subtract(long_accumulator other) {
    for (int i = other.begin_; i < other.end_; ++i) other.limbs_[i] = -other.limbs_[i];
    other.count_ = 0 - other.count_;
    merge(other);
  }

  void clear() {
    for (int i = begin_; i < end_; ++i) limbs_[i] = 0;
    begin_ = limb_count;
    end_ = 0;
    load_ = flags_ = 0;
    count_ = 0;
  }

  std::uint64_t count() const { return count_; }
  std::uint32_t flags() const { return flags_; }

  /// The bits, in `type`, of the sum or the mean rounded once. The mean of nothing is NaN.
  std::uint64_t round(dtype type, ending end = ending::sum) const {
    const format f = format_of(type);
    if (end == ending::mean && count_ == 0) return f.nan();
    if ((flags_ & seen::not_finite) != 0) return non_finite_sum(flags_, f);
    const std::uint64_t zero = zero_sum(flags_, count_, f);
    const int length = std::min(end_ + 1, limb_count) - begin_;
    if (length <= 0) return zero;
    limb copy[limb_count];
    std::memcpy(copy, &limbs_[begin_], length * sizeof(limb));
    return round_limbs(copy, length, base_exponent + begin_ * digit_bits,
                       end == ending::mean ? count_ : 1, f, zero);
  }

  /// The finite total as a sign and digits; digit i weighs 2^(base_exponent + 32·i).
  struct magnitude {
    bool negative;
    std::array<limb, limb_count> digits;
  };

  magnitude finite_total() const {
    magnitude total{false, limbs_};
    total.negative = to_magnitude(total.digits.data(), limb_count);
    return total;
  }

  /// Whether the finite total is 0.
  bool is_zero() const {
    return std::ranges::all_of(finite_total().digits, [](limb digit) { return digit == 0; });
  }

 private:
  // A limb is at most load_ · 2^32 in magnitude, and a merge adds two loads.
  static constexpr std::uint32_t max_load = 1U << 29;

  void carry() {
    if (begin_ < end_) {
      // The last limb takes the carries and keeps the sign, so it must start small.
      if (end_ < limb_count && limbs_[end_ - 1] / (limb{1} << 16) != 0) ++end_;
      propagate_carries(limbs_.data() + begin_, end_ - begin_);
    }
    load_ = 1;
  }

  std::array<limb, limb_count> limbs_{};
  int begin_ = limb_count;
  int end_ = 0;
  std::uint32_t load_ = 0;
  std::uint32_t flags_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace sumscope
