// A long fixed-point integer for exact sums. Limb i weighs 2^(32·i) and is a signed 64-bit integer,
// so it takes 2^31 digits of either sign, in any order, before a carry has to move.
#pragma once

#include "number/rounding.hpp"

namespace sumscope {

using limb = std::int64_t;

inline constexpr int digit_bits = 32;
inline constexpr std::uint64_t digit_mask = 0xffffffff;

/// What an exact sum must remember besides its finite total. Sets of these merge by OR.
namespace seen {
inline constexpr std::uint32_t nan = 1;
inline constexpr std::uint32_t plus_infinity = 2;
inline constexpr std::uint32_t minus_infinity = 4;
inline constexpr std::uint32_t not_minus_zero = 8;
inline constexpr std::uint32_t not_finite = nan | plus_infinity | minus_infinity;
}  // namespace seen

SUMSCOPE_HOST_DEVICE constexpr std::uint32_t seen_in(std::uint64_t bits, format f) {
  if (is_finite(bits, f)) return bits == f.sign_bit() ? 0 : seen::not_minus_zero;
  if (is_nan(bits, f)) return seen::nan;
  return (bits & f.sign_bit()) != 0 ? seen::minus_infinity : seen::plus_infinity;
}

/// The sum of terms of which at least one is not finite.
SUMSCOPE_HOST_DEVICE constexpr std::uint64_t non_finite_sum(std::uint32_t flags, format f) {
  if ((flags & seen::not_finite) == seen::plus_infinity) return f.infinity();
  if ((flags & seen::not_finite) == seen::minus_infinity) return f.sign_bit() | f.infinity();
  return f.nan();
}

/// The sum of `count` finite terms that cancel.
SUMSCOPE_HOST_DEVICE constexpr std::uint64_t zero_sum(std::uint32_t flags, std::uint64_t count,
                                                      format f) {
  return count != 0 && (flags & seen::not_minus_zero) == 0 ? f.sign_bit() : 0;
}

/// Three signed digits, for the limbs from `index` up.
struct digits {
  int index;
  limb low;
  limb middle;
  limb high;
};

/// Limb 0 weighs 2^base_exponent, which must not be above x's exponent.
SUMSCOPE_HOST_DEVICE constexpr digits to_digits(scaled x, int base_exponent) {
  const auto position = static_cast<unsigned>(x.exponent - base_exponent);
  const unsigned shift = position % digit_bits;
  const std::uint64_t upper = x.significand >> (digit_bits - shift);
  const limb sign = x.negative ? -1 : 1;
  return {static_cast<int>(position / digit_bits),
          sign * static_cast<limb>((x.significand << shift) & digit_mask),
          sign * static_cast<limb>(upper & digit_mask),
          sign * static_cast<limb>(upper >> digit_bits)};
}

/// Leaves every limb but the last in [0, 2^32); the last has the sign.
SUMSCOPE_HOST_DEVICE inline void propagate_carries(limb* limbs, int count) {
  limb carry = 0;
  for (int i = 0; i + 1 < count; ++i) {
    const limb value = limbs[i] + carry;
    limbs[i] = value & static_cast<limb>(digit_mask);
    carry = value >> digit_bits;
  }
  limbs[count - 1] += carry;
}

/// Turns the limbs into the digits of the magnitude and returns whether the number was negative.
/// The magnitude must be below 2^(32·count).
SUMSCOPE_HOST_DEVICE inline bool to_magnitude(limb* limbs, int count) {
  propagate_carries(limbs, count);
  if (limbs[count - 1] >= 0) return false;
  for (int i = 0; i < count; ++i) limbs[i] = -limbs[i];
  propagate_carries(limbs, count);
  return true;
}

/// The number in `limbs` over `divisor` (not zero), rounded once to `f`; `if_zero` where the number
/// is zero. Overwrites the limbs as `to_magnitude` does.
SUMSCOPE_HOST_DEVICE inline std::uint64_t round_limbs(limb* limbs, int count, int base_exponent,
                                                      std::uint64_t divisor, format f,
                                                      std::uint64_t if_zero) {
  const bool negative = to_magnitude(limbs, count);
  int next = count - 1;
  while (next >= 0 && limbs[next] == 0) --next;
  if (next < 0) return if_zero;

  // Long division from the top, until the quotient has more bits than any format keeps.
  uint128 quotient = 0;
  std::uint64_t remainder = 0;
  for (; quotient >> 64 == 0; --next) {
    const auto digit = static_cast<std::uint64_t>(next >= 0 ? limbs[next] : 0);
    const uint128 dividend = uint128{remainder} << digit_bits | digit;
    const auto times = static_cast<std::uint64_t>(divisor == 1 ? dividend : dividend / divisor);
    remainder = static_cast<std::uint64_t>(dividend) - times * divisor;
    quotient = quotient << digit_bits | times;
  }
  bool sticky = remainder != 0;
  for (int i = 0; i <= next; ++i) sticky = sticky || limbs[i] != 0;
  return encode_wide(negative, quotient, base_exponent + (next + 1) * digit_bits, f, sticky);
}

}  // namespace sumscope
