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

/// Whether two numbers that differ may be close for a reason other than rounding: both are in the
/// range of Unix time, or both are whole and near enough to pass for an f32's rounding.
bool may_be_clock_or_count(double a, double b);

}  // namespace sumscope::compare
