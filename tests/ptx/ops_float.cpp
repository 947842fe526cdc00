// Floating-point arithmetic. An approximate instruction gets the correctly rounded result, which is
// within its tolerance but need not be the hardware's.
#include <cfenv>

#include "ptx/floats.hpp"
#include "ptx/machine.hpp"
#include "ptx/statement.hpp"

namespace sumscope::ptx {
namespace {

using mode = const modifiers&;

// Each operation is generic over float and double. The 16-bit types compute in double, which has
// bits enough that rounding twice does no harm, except in fma.

constexpr auto float_add = [](auto a, auto b, auto) { return a + b; };
constexpr auto float_subtract = [](auto a, auto b, auto) { return a - b; };
constexpr auto multiply = [](auto a, auto b, auto) { return a * b; };
constexpr auto float_quotient = [](auto a, auto b, auto) { return a / b; };
constexpr auto reciprocal = [](auto a, auto, auto) { return 1 / a; };
constexpr auto root = [](auto a, auto, auto) { return std::sqrt(a); };
constexpr auto fused = [](auto a, auto b, auto c) { return std::fma(a, b, c); };

/// For 16-bit operands, whose product is exact. Rounds to odd, so that the next rounding is right.
constexpr auto fused_narrow = [](auto a, auto b, auto c) {
  const auto product = a * b;
  const auto sum = product + c;
  const auto part = sum - product;
  const auto error = (product - (sum - part)) + (c - part);
  if (!std::isfinite(sum) || error == 0 || (bits_of(sum) & 1) != 0) return sum;
  return std::nextafter(sum, error * INFINITY);
};

template <auto F>
word in_float(mode /*m*/, inputs x) {
  const float result = F(from_bits<float>(x.a), from_bits<float>(x.b), from_bits<float>(x.c));
  return std::isnan(result) ? device_nan(dtype::f32) : bits_of(result);
}

/// Any one value, with `.ftz` and `.sat`.
template <auto F>
word in_any_format(mode m, inputs x) {
  const dtype type = m.type.format;
  if (m.flush) x = {flushed(x.a, type), flushed(x.b, type), flushed(x.c, type), 0};
  word result =
      type == dtype::f32
          ? in_float<F>(m, x)
          : register_of(F(value_of(x.a, type), value_of(x.b, type), value_of(x.c, type)), type);
  if (m.flush) result = flushed(result, type);
  return m.saturate ? saturated(result, type) : result;
}

/// Applies F to one value, or to both halves of a pair.
template <auto F>
word on_each_half(mode m, inputs x) {
  const word low = F(m, x);
  if (!m.type.is_pair) return low;
  return (low & 0xffff) | F(m, {x.a >> 16, x.b >> 16, x.c >> 16, 0}) << 16;
}

template <auto F>
void in_rounding_mode(const instruction& in, step& now) {
  constexpr int host_modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  if (in.mode.round == rounding::nearest) return per_lane<F>(in, now);
  // Called through a volatile pointer, so that no arithmetic can move across the change of mode.
  const volatile handler run = per_lane<F>;
  std::fesetround(host_modes[static_cast<int>(in.mode.round)]);
  run(in, now);
  std::fesetround(FE_TONEAREST);
}

template <auto F>
word in_double(mode /*m*/, inputs x) {
  return bits_of(F(from_bits<double>(x.a), from_bits<double>(x.b), from_bits<double>(x.c)));
}

template <auto F, std::size_t Inputs, auto Narrow = F>
void arithmetic(statement& s) {
  modifiers& m = s.code.mode;
  m.round = static_cast<rounding>(std::max(0, s.take_any({"rn", "rz", "rm", "rp"})));
  s.take_any({"approx", "full"});
  m.flush = s.take("ftz");
  m.saturate = s.take("sat");
  m.type = s.take_type();
  if (size_of(m.type.format) == 2) {
    if (m.round != rounding::nearest) s.refuse("unknown rounding");
    s.bind(per_lane<on_each_half<in_any_format<Narrow>>>, Inputs);
  } else if (m.flush || m.saturate || m.round != rounding::nearest) {
    s.bind(in_rounding_mode<in_any_format<F>>, Inputs);
  } else {
    s.bind(m.type.bits == 32 ? per_lane<in_float<F>> : per_lane<in_double<F>>, Inputs);
  }
}

word sign_bit(mode m) { return format_of(m.type.format).sign_bit(); }
word operand_of(mode m, word x) { return m.flush ? flushed(x, m.type.format) : x; }

word float_negate(mode m, inputs x) { return operand_of(m, x.a) ^ sign_bit(m); }
word float_magnitude(mode m, inputs x) { return operand_of(m, x.a) & ~sign_bit(m); }
/// The sign comes from the first operand, unlike C's.
word copy_sign(mode m, inputs x) { return (x.a & sign_bit(m)) | (x.b & ~sign_bit(m)); }

/// -0 is below +0. A NaN loses to a number, unless `.NaN` (the option) is given.
template <bool Maximum>
word extreme(mode m, inputs x) {
  const dtype type = m.type.format;
  const double a = value_of(operand_of(m, x.a), type);
  const double b = value_of(operand_of(m, x.b), type);
  if (std::isnan(a) || std::isnan(b)) {
    return m.option != 0 ? device_nan(type) : register_of(std::isnan(a) ? b : a, type);
  }
  const bool less = a < b || (a == b && std::signbit(a));
  return operand_of(m, less == Maximum ? x.b : x.a);
}

template <auto F, std::size_t Inputs>
void unrounded(statement& s) {
  s.code.mode.flush = s.take("ftz");
  s.code.mode.option = s.take("NaN") ? 1 : 0;
  s.code.mode.type = s.take_type();
  s.bind(per_lane<on_each_half<F>>, Inputs);
}

word classify(mode m, inputs x) {
  const double value = value_of(x.a, m.type.format);
  const bool subnormal = value != 0 && (x.a & format_of(m.type.format).infinity()) == 0;
  // PTX counts the zeros as normal.
  const bool answers[] = {std::isfinite(value),
                          std::isinf(value),
                          !std::isnan(value),
                          std::isnan(value),
                          std::isfinite(value) && !subnormal,
                          subnormal};
  return answers[m.variant] ? 1 : 0;
}

constexpr opcode float_table[] = {
    {"add", arithmetic<float_add, 2>},
    {"sub", arithmetic<float_subtract, 2>},
    {"mul", arithmetic<multiply, 2>},
    {"div", arithmetic<float_quotient, 2>},
    {"rcp", arithmetic<reciprocal, 1>},
    {"sqrt", arithmetic<root, 1>},
    {"fma", arithmetic<fused, 3, fused_narrow>},
    {"mad", arithmetic<fused, 3, fused_narrow>},
    {"neg", unrounded<float_negate, 1>},
    {"abs", unrounded<float_magnitude, 1>},
    {"copysign", unrounded<copy_sign, 2>},
    {"min", unrounded<extreme<false>, 2>},
    {"max", unrounded<extreme<true>, 2>},
    {"testp",
     [](statement& s) {
       s.code.mode.variant =
           s.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
       s.code.mode.type = s.take_type();
       s.bind(per_lane<classify>, 1);
     }},
};

}  // namespace

std::span<const opcode> float_opcodes() { return float_table; }

}  // namespace sumscope::ptx
