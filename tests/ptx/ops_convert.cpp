// The instructions that take integers and floats alike: conversions and comparisons.
#include <algorithm>

#include "ptx/floats.hpp"
#include "ptx/machine.hpp"
#include "ptx/statement.hpp"

namespace sumscope::ptx {
namespace {

using mode = const modifiers&;

int128 integer_of(word bits, value_type type) {
  const word extended = type.extend(bits);
  return type.is_signed ? int128{static_cast<std::int64_t>(extended)} : int128{extended};
}

word clamped(int128 value, value_type type) {
  const int128 highest = type.mask() >> (type.is_signed ? 1 : 0);
  return static_cast<word>(std::clamp(value, type.is_signed ? -highest - 1 : 0, highest));
}

/// In a conversion `.ftz` touches only f32.
double source_value(mode m, word bits) {
  const dtype type = m.source.format;
  return value_of(m.flush && type == dtype::f32 ? flushed(bits, type) : bits, type);
}

double whole(double value, rounding direction) {
  switch (direction) {
    case rounding::nearest: return std::nearbyint(value);
    case rounding::zero: return std::trunc(value);
    case rounding::down: return std::floor(value);
    default: return std::ceil(value);
  }
}

/// Turns the nearest value into the one that the modifiers ask for. `side` is positive if the
/// nearest is above the true value, and negative if it is below.
word finish(mode m, word nearest, int side) {
  const dtype type = m.type.format;
  const bool negative = (nearest & format_of(type).sign_bit()) != 0;
  const bool downward = m.round == rounding::down || (m.round == rounding::zero && !negative);
  word result = nearest;
  if (m.round != rounding::nearest && (downward ? side > 0 : side < 0)) {
    result = downward == negative ? nearest + 1 : nearest - 1;
  }
  if (m.flush && type == dtype::f32) result = flushed(result, type);
  return m.saturate ? saturated(result, type) : result;
}

template <class T>
int side_of(T nearest, T exact) {
  return (nearest > exact ? 1 : 0) - (nearest < exact ? 1 : 0);
}

word integer_from_integer(mode m, inputs x) {
  return m.saturate ? clamped(integer_of(x.a, m.source), m.type)
                    : m.type.extend(m.source.extend(x.a));
}

word integer_from_float(mode m, inputs x) {
  const double value = source_value(m, x.a);
  if (std::isnan(value)) {
    const bool wide = m.source.bits == 64 || m.type.bits == 64;
    return wide ? m.type.extend(word{1} << (m.type.bits - 1)) : 0;
  }
  return clamped(static_cast<int128>(std::clamp(whole(value, m.round), -0x1p65, 0x1p65)), m.type);
}

word float_from_integer(mode m, inputs x) {
  const int128 value = integer_of(x.a, m.source);
  const word nearest = encode({value < 0, static_cast<word>(value < 0 ? -value : value), 0},
                              format_of(m.type.format));
  const double rounded = std::clamp(value_of(nearest, m.type.format), -0x1p65, 0x1p65);
  return finish(m, nearest, side_of(static_cast<int128>(rounded), value));
}

/// The option says to round to a whole number first.
word float_from_float(mode m, inputs x) {
  double value = source_value(m, x.a);
  if (m.option != 0) value = whole(value, m.round);
  const word nearest = register_of(value, m.type.format);
  return finish(m, nearest, side_of(value_of(nearest, m.type.format), value));
}

word widened(mode m, inputs x) {
  return register_of(value_of(x.a, m.source.format), m.type.format);
}

word pair_from_floats(mode m, inputs x) {
  return float_from_float(m, x) << 16 | float_from_float(m, {x.b, 0, 0, 0});
}

void decode_conversion(statement& s) {
  modifiers& m = s.code.mode;
  const int named = s.take_any({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"});
  m.round = static_cast<rounding>(std::max(named, 0) % 4);
  m.option = named >= 4 ? 1 : 0;
  m.flush = s.take("ftz");
  m.saturate = s.take("sat");
  m.type = s.take_type();
  m.source = s.take_type();
  if (m.source.is_pair) s.refuse("unknown source type");
  if (m.type.is_pair) {
    s.bind(per_lane<pair_from_floats>, 2);
  } else if (!m.type.is_float) {
    s.bind(m.source.is_float ? per_lane<integer_from_float> : per_lane<integer_from_integer>, 1);
  } else if (!m.source.is_float) {
    s.bind(per_lane<float_from_integer>, 1);
  } else {
    s.bind(named < 0 && !m.flush && !m.saturate ? per_lane<widened> : per_lane<float_from_float>,
           1);
  }
}

/// A comparison is the set of outcomes for which it holds.
enum outcome { less = 1, equal = 2, greater = 4, unordered = 8 };

bool holds_for(mode m, word a, word b) {
  int found = unordered;
  if (m.source.is_float) {
    const dtype type = m.source.format;
    const double x = value_of(m.flush ? flushed(a, type) : a, type);
    const double y = value_of(m.flush ? flushed(b, type) : b, type);
    if (!std::isunordered(x, y)) found = x < y ? less : x == y ? equal : greater;
  } else {
    found = m.source.less(a, b) ? less : m.source.less(b, a) ? greater : equal;
  }
  return (m.variant & found) != 0;
}

/// Joins a result with the predicate operand: the option is 0 for none, then and, or, xor.
word joined(mode m, bool result, word predicate) {
  const bool other = ((predicate & 1) != 0) != m.negated;
  const bool results[] = {result, result && other, result || other, result != other};
  return results[m.option] ? 1 : 0;
}

word compare_simply(mode m, inputs x) { return holds_for(m, x.a, x.b) ? 1 : 0; }

/// The second predicate is the opposite of the first, or the result for a pair's upper half.
std::pair<word, word> compare(mode m, inputs x) {
  const bool first = holds_for(m, x.a, x.b);
  const bool second = m.source.is_pair ? holds_for(m, x.a >> 16, x.b >> 16) : !first;
  return {joined(m, first, x.c), joined(m, second, x.c)};
}

word compare_to_value(mode m, inputs x) {
  const word truth = m.type.is_float ? register_of(1, m.type.format) : ~word{0};
  const auto [low, high] = compare(m, x);
  return m.source.is_pair ? (truth & 0xffff) * (low | high << 16) : truth * low;
}

void decode_comparison(statement& s) {
  modifiers& m = s.code.mode;
  // In the order of their sets of outcomes, from 1.
  m.variant = 1 + s.take_any({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu",
                              "gtu", "neu", "geu"});
  if (m.variant == 0) {
    constexpr int outcomes[] = {less, less | equal, greater, greater | equal};
    m.variant = outcomes[s.take_one({"lo", "ls", "hi", "hs"})];
  }
  m.option = 1 + s.take_any({"and", "or", "xor"});
  m.flush = s.take("ftz");
  handler run = per_lane<compare>;
  if (s.opcode == "set") {
    m.type = s.take_type();
    run = per_lane<compare_to_value>;
  } else if (m.option == 0 && !s.operands.empty() && s.operands[0].parts.size() == 1) {
    run = per_lane<compare_simply>;
  }
  m.source = s.take_type();
  s.allow_negation();
  s.bind(run, m.option == 0 ? 2 : 3);
}

constexpr opcode convert_table[] = {
    {"cvt", decode_conversion},
    {"setp", decode_comparison},
    {"set", decode_comparison},
};

}  // namespace

std::span<const opcode> convert_opcodes() { return convert_table; }

}  // namespace sumscope::ptx
