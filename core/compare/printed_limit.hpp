#pragma once

namespace sumscope::compare {

/// The greatest relative distances that are of rounding size.
inline constexpr double f32_limit = 0x1p-19;
inline constexpr double f64_limit = 0x1p-40;
/// How many times that one tensor or number may reach.
inline constexpr double limit_slack = 64;

/// The limit for two numbers that were read from text. It is f32's if both could be an f32 printed
/// with their digits. Otherwise they are of a wider type, whose rounding moves only the last digit.
double printed_limit(double a, double b);

}  // namespace sumscope::compare
