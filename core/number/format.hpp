// The four floating-point formats. Every header in this folder compiles for host and device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <sumscope/half.hpp>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    defined(__ASSOCIATIVE_MATH__)
#error "sumscope's bits depend on the order of additions: build it without -ffast-math"
#endif
#if defined(__FLT_EVAL_METHOD__) && (__FLT_EVAL_METHOD__ == 1 || __FLT_EVAL_METHOD__ == 2)
#error "sumscope needs each addition rounded to its own type: build it with -mfpmath=sse"
#endif

#ifdef __CUDACC__
#define SUMSCOPE_HOST_DEVICE __host__ __device__
#else
#define SUMSCOPE_HOST_DEVICE
#endif

namespace sumscope {

enum class dtype : std::uint8_t { f16, bf16, f32, f64 };

inline constexpr dtype all_dtypes[] = {dtype::f16, dtype::bf16, dtype::f32, dtype::f64};

/// The layout of an IEEE-style binary format.
struct format {
  int precision;  ///< significand bits, the implicit one included
  int exponent_bits;

  SUMSCOPE_HOST_DEVICE constexpr int fraction_bits() const { return precision - 1; }
  SUMSCOPE_HOST_DEVICE constexpr int width() const { return precision + exponent_bits; }
  /// Finite values are below 2^(max_exponent + 1). This is also the exponent field's bias.
  SUMSCOPE_HOST_DEVICE constexpr int max_exponent() const { return (1 << (exponent_bits - 1)) - 1; }
  /// The smallest subnormal is 2^quantum_exponent, and every value is a multiple of it.
  SUMSCOPE_HOST_DEVICE constexpr int quantum_exponent() const {
    return 1 - max_exponent() - fraction_bits();
  }
  SUMSCOPE_HOST_DEVICE constexpr std::uint64_t sign_bit() const {
    return std::uint64_t{1} << (width() - 1);
  }
  SUMSCOPE_HOST_DEVICE constexpr std::uint64_t implicit_bit() const {
    return std::uint64_t{1} << fraction_bits();
  }
  SUMSCOPE_HOST_DEVICE constexpr std::uint64_t infinity() const {
    return sign_bit() - implicit_bit();
  }
  /// The canonical NaN: positive, quiet, no payload.
  SUMSCOPE_HOST_DEVICE constexpr std::uint64_t nan() const {
    return infinity() | (implicit_bit() >> 1);
  }
};

SUMSCOPE_HOST_DEVICE constexpr format format_of(dtype type) {
  switch (type) {
    case dtype::f16: return {11, 5};
    case dtype::bf16: return {8, 8};
    case dtype::f32: return {24, 8};
    default: return {53, 11};
  }
}

SUMSCOPE_HOST_DEVICE constexpr std::size_t size_of(dtype type) {
  return static_cast<std::size_t>(format_of(type).width() / 8);
}

/// Whether every value of `narrow` is a value of `wide`.
SUMSCOPE_HOST_DEVICE constexpr bool holds(dtype wide, dtype narrow) {
  return wide == narrow || size_of(wide) > size_of(narrow);
}

template <class T>
concept element = std::is_same_v<T, f16> || std::is_same_v<T, bf16> || std::is_same_v<T, float> ||
                  std::is_same_v<T, double>;

template <element T>
inline constexpr dtype dtype_of = std::is_same_v<T, f16>     ? dtype::f16
                                  : std::is_same_v<T, bf16>  ? dtype::bf16
                                  : std::is_same_v<T, float> ? dtype::f32
                                                             : dtype::f64;

/// The default accumulator: f32 for the 16-bit types, and otherwise the type itself.
template <element T>
using accumulator_of = std::conditional_t<std::is_same_v<T, double>, double, float>;

SUMSCOPE_HOST_DEVICE constexpr dtype default_accumulator(dtype storage) {
  return storage == dtype::f64 ? dtype::f64 : dtype::f32;
}

/// The unsigned integer as wide as T.
template <class T>
using bits_type =
    std::conditional_t<sizeof(T) == 2, std::uint16_t,
                       std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

template <element T>
SUMSCOPE_HOST_DEVICE inline bits_type<T> bits_of(T value) {
  bits_type<T> bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

template <element T>
SUMSCOPE_HOST_DEVICE inline T from_bits(std::uint64_t bits) {
  const auto narrow = static_cast<bits_type<T>>(bits);
  T value;
  std::memcpy(&value, &narrow, sizeof value);
  return value;
}

/// Calls `f` with a zero of the C++ type that `type` names.
template <class F>
constexpr decltype(auto) with_type(dtype type, F&& f) {
  switch (type) {
    case dtype::f16: return f(f16{});
    case dtype::bf16: return f(bf16{});
    case dtype::f32: return f(float{});
    default: return f(double{});
  }
}

}  // namespace sumscope
