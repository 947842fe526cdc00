// Conversions between the formats, to nearest even. They round in integer arithmetic, so they round
// once, and the floating-point environment cannot change them.
#pragma once

#include "number/format.hpp"

namespace sumscope {

__extension__ using int128 = __int128;
__extension__ using uint128 = unsigned __int128;

/// The number ±significand·2^exponent.
struct scaled {
  bool negative;
  std::uint64_t significand;
  int exponent;
};

/// `value` must not be zero.
SUMSCOPE_HOST_DEVICE inline int leading_zeros(std::uint64_t value) {
#ifdef __CUDA_ARCH__
  return __clzll(static_cast<long long>(value));
#else
  return __builtin_clzll(value);
#endif
}

SUMSCOPE_HOST_DEVICE constexpr bool is_finite(std::uint64_t bits, format f) {
  return (bits & f.infinity()) != f.infinity();
}

SUMSCOPE_HOST_DEVICE constexpr bool is_nan(std::uint64_t bits, format f) {
  return (bits & (f.sign_bit() - 1)) > f.infinity();
}

/// `bits` must be finite.
SUMSCOPE_HOST_DEVICE constexpr scaled decode(std::uint64_t bits, format f) {
  const auto field = static_cast<int>((bits & f.infinity()) >> f.fraction_bits());
  const std::uint64_t fraction = bits & (f.implicit_bit() - 1);
  return {(bits & f.sign_bit()) != 0, field == 0 ? fraction : fraction | f.implicit_bit(),
          f.quantum_exponent() + (field == 0 ? 0 : field - 1)};
}

/// Rounds `x` to format `f`. `sticky` says that the true magnitude lies strictly between the
/// significand and the next integer; the significand must then have more than `f.precision` bits.
SUMSCOPE_HOST_DEVICE inline std::uint64_t encode(scaled x, format f, bool sticky = false) {
  const std::uint64_t sign = x.negative ? f.sign_bit() : 0;
  if (x.significand == 0) return sign;
  const int zeros = leading_zeros(x.significand);
  const std::uint64_t significand = x.significand << zeros;
  const int leading = x.exponent + 63 - zeros;
  if (leading > f.max_exponent()) return sign | f.infinity();
  const int normal_last = leading - f.fraction_bits();
  const int last = normal_last > f.quantum_exponent() ? normal_last : f.quantum_exponent();
  const int dropped = last - (leading - 63);
  if (dropped > 64) return sign;
  const std::uint64_t kept = (significand >> 1) >> (dropped - 1);
  const std::uint64_t rest = significand << (64 - dropped) | (sticky ? 1 : 0);
  const std::uint64_t half = std::uint64_t{1} << 63;
  const bool up = rest > half - (kept & 1);
  // The implicit bit and a carry out of the significand both add into the exponent field.
  const auto field = static_cast<std::uint64_t>(last - f.quantum_exponent());
  return sign | ((field << f.fraction_bits()) + kept + (up ? 1 : 0));
}

/// Rounds ±magnitude·2^exponent to format `f`; `sticky` is as for `encode`.
SUMSCOPE_HOST_DEVICE inline std::uint64_t encode_wide(bool negative, uint128 magnitude,
                                                      int exponent, format f, bool sticky = false) {
  const auto high = static_cast<std::uint64_t>(magnitude >> 64);
  const auto low = static_cast<std::uint64_t>(magnitude);
  if (high == 0) return encode({negative, low, exponent}, f, sticky);
  const int zeros = leading_zeros(high);
  const std::uint64_t top = high << zeros | (low >> 1) >> (63 - zeros);
  return encode({negative, top, exponent + 64 - zeros}, f, sticky || (low << zeros) != 0);
}

/// Any NaN becomes the canonical one.
SUMSCOPE_HOST_DEVICE inline std::uint64_t convert_bits(std::uint64_t bits, format from, format to) {
  if (is_finite(bits, from)) return encode(decode(bits, from), to);
  if (is_nan(bits, from)) return to.nan();
  return ((bits & from.sign_bit()) != 0 ? to.sign_bit() : 0) | to.infinity();
}

template <element To, element From>
SUMSCOPE_HOST_DEVICE inline To convert(From value) {
  return from_bits<To>(
      convert_bits(bits_of(value), format_of(dtype_of<From>), format_of(dtype_of<To>)));
}

/// The same value in its default accumulator type. Unlike `convert`, this keeps NaN payloads.
SUMSCOPE_HOST_DEVICE inline float widen(f16 value) {
  const std::uint32_t sign = static_cast<std::uint32_t>(value.bits & 0x8000U) << 16;
  const std::uint32_t magnitude = value.bits & 0x7fffU;
  if (magnitude < 0x400U) {
    return from_bits<float>(sign | bits_of(static_cast<float>(magnitude) * 0x1p-24F));
  }
  const std::uint32_t rebias = magnitude < 0x7c00U ? 112 : 224;
  return from_bits<float>(sign | ((magnitude << 13) + (rebias << 23)));
}
SUMSCOPE_HOST_DEVICE inline float widen(bf16 value) {
  return from_bits<float>(std::uint32_t{value.bits} << 16);
}
SUMSCOPE_HOST_DEVICE inline float widen(float value) { return value; }
SUMSCOPE_HOST_DEVICE inline double widen(double value) { return value; }

// Outside the kernels a value of any of the four types travels as a double, which holds it exactly.

SUMSCOPE_HOST_DEVICE inline double to_double(std::uint64_t bits, dtype type) {
  return from_bits<double>(convert_bits(bits, format_of(type), format_of(dtype::f64)));
}

SUMSCOPE_HOST_DEVICE inline std::uint64_t to_bits(double value, dtype type) {
  return convert_bits(bits_of(value), format_of(dtype::f64), format_of(type));
}

SUMSCOPE_HOST_DEVICE inline double round_to(double value, dtype type) {
  return to_double(to_bits(value, type), type);
}

/// value / divisor, rounded once to `type`. A divisor of zero gives NaN.
inline double divide(double value, std::uint64_t divisor, dtype type) {
  constexpr format from = format_of(dtype::f64);
  if (divisor == 0) return from_bits<double>(from.nan());
  if (!is_finite(bits_of(value), from)) return round_to(value, type);
  const scaled x = decode(bits_of(value), from);
  if (x.significand == 0) return value;
  const int zeros = leading_zeros(x.significand);
  const uint128 dividend = uint128{x.significand << zeros} << 64;
  return to_double(encode_wide(x.negative, dividend / divisor, x.exponent - zeros - 64,
                               format_of(type), dividend % divisor != 0),
                   type);
}

}  // namespace sumscope
