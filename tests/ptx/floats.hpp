// Floating-point values in registers.
#pragma once

#include <cmath>

#include "number/rounding.hpp"
#include "ptx/program.hpp"

namespace sumscope::ptx {

/// Ignores the bits above the format's width.
inline double value_of(word bits, dtype type) {
  switch (type) {
    case dtype::f16: return widen(from_bits<f16>(bits));
    case dtype::bf16: return widen(from_bits<bf16>(bits));
    case dtype::f32: return from_bits<float>(bits);
    default: return from_bits<double>(bits);
  }
}

/// The NaN that the device makes below 64 bits. It is not the project's canonical NaN, so a kernel
/// that promises that one has to produce it itself.
inline word device_nan(dtype type) { return format_of(type).sign_bit() - 1; }

/// Rounds to nearest even.
inline word register_of(double value, dtype type) {
  if (type == dtype::f64) return bits_of(value);
  if (std::isnan(value)) return device_nan(type);
  return type == dtype::f32 ? bits_of(static_cast<float>(value)) : to_bits(value, type);
}

/// A subnormal becomes a zero of the same sign.
inline word flushed(word bits, dtype type) {
  const format f = format_of(type);
  return (bits & f.infinity()) == 0 ? bits & f.sign_bit() : bits;
}

/// `.sat`: clamps to [0, 1], and NaN gives 0.
inline word saturated(word bits, dtype type) {
  const double value = value_of(bits, type);
  return value > 0 ? register_of(std::fmin(value, 1.0), type) : 0;
}

}  // namespace sumscope::ptx
