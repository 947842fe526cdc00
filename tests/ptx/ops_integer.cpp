// Integer, bit and predicate instructions, and moves.
#include <algorithm>

#include "number/rounding.hpp"
#include "ptx/machine.hpp"
#include "ptx/statement.hpp"

namespace sumscope::ptx {
namespace {

using mode = const modifiers&;
using word_pair = std::pair<word, word>;

std::int64_t as_signed(word x) { return static_cast<std::int64_t>(x); }
word low_bits(word count) { return count >= 64 ? ~word{0} : (word{1} << count) - 1; }
bool is_negative(mode m, word x) { return m.type.is_signed && as_signed(m.type.extend(x)) < 0; }

template <auto F, std::size_t Inputs>
void plain(statement& s) {
  s.code.mode.type = s.take_type();
  s.bind(per_lane<F>, Inputs);
}

word add(mode /*m*/, inputs x) { return x.a + x.b; }
word subtract(mode /*m*/, inputs x) { return x.a - x.b; }

enum half { low, high, wide };

word product(mode m, inputs x) {
  const word a = m.type.extend(x.a);
  const word b = m.type.extend(x.b);
  if (m.variant != high) return a * b;
  if (m.type.bits < 64) return a * b >> m.type.bits;
  if (m.type.is_signed) return static_cast<word>(int128{as_signed(a)} * as_signed(b) >> 64);
  return static_cast<word>(uint128{a} * b >> 64);
}

word multiply_add(mode m, inputs x) { return product(m, x) + x.c; }

// The carry flag is input d. As in the hardware, a - b is a + ~b + 1, so the flag is set when there
// is no borrow: nvcc's 128-bit division reads it with addc after a subtraction.

word_pair add_carrying(mode m, word a, word b, word carry) {
  const uint128 sum = uint128{a & m.type.mask()} + (b & m.type.mask()) + (carry & 1);
  return {static_cast<word>(sum), static_cast<word>(sum >> m.type.bits)};
}

word_pair carrying_add(mode m, inputs x) { return add_carrying(m, x.a, x.b, x.d); }
word_pair carrying_subtract(mode m, inputs x) {
  return add_carrying(m, x.a, ~x.b, m.option != 0 ? x.d : 1);
}
word_pair carrying_multiply_add(mode m, inputs x) {
  return add_carrying(m, product(m, x), x.c, x.d);
}

/// add, sub and mad, with `.cc` to write the carry flag and a final c to read it.
template <auto Plain, auto Carrying, std::size_t Inputs>
void additive(statement& s) {
  const bool reads = s.opcode.ends_with('c');
  const bool writes = s.take("cc");
  if (Inputs == 3) s.code.mode.variant = s.take_one({"lo", "hi", "wide"});
  if (!reads && !writes) {
    plain<Plain, Inputs>(s);
    return;
  }
  plain<Carrying, Inputs>(s);
  s.code.mode.option = reads ? 1 : 0;
  if (reads) s.code.in[3] = s.carry;
  if (writes) s.code.out[1] = s.carry;
}

/// The quotient and the remainder. Division by zero is undefined but does not trap.
word_pair divide_whole(mode m, inputs x) {
  const word a = m.type.extend(x.a);
  const word b = m.type.extend(x.b);
  if (b == 0) return {junk, junk};
  if (!m.type.is_signed) return {a / b, a % b};
  if (as_signed(b) == -1) return {-a, 0};
  return {as_signed(a) / as_signed(b), as_signed(a) % as_signed(b)};
}

word quotient(mode m, inputs x) { return divide_whole(m, x).first; }
word remainder(mode m, inputs x) { return divide_whole(m, x).second; }
word negate(mode /*m*/, inputs x) { return -x.a; }
word magnitude(mode m, inputs x) { return is_negative(m, x.a) ? -x.a : x.a; }
word minimum(mode m, inputs x) { return m.type.less(x.a, x.b) ? x.a : x.b; }
word maximum(mode m, inputs x) { return m.type.less(x.a, x.b) ? x.b : x.a; }
word bit_and(mode /*m*/, inputs x) { return x.a & x.b; }
word bit_or(mode /*m*/, inputs x) { return x.a | x.b; }
word bit_xor(mode /*m*/, inputs x) { return x.a ^ x.b; }
word bit_not(mode /*m*/, inputs x) { return ~x.a; }
word logical_not(mode m, inputs x) { return m.type.extend(x.a) == 0 ? 1 : 0; }
word copy(mode /*m*/, inputs x) { return x.a; }
word choose(mode /*m*/, inputs x) { return (x.c & 1) != 0 ? x.a : x.b; }
word count_ones(mode m, inputs x) { return std::popcount(x.a & m.type.mask()); }
word count_zeros(mode m, inputs x) { return m.type.bits - std::bit_width(x.a & m.type.mask()); }

word shift_left(mode /*m*/, inputs x) {
  const auto count = static_cast<std::uint32_t>(x.b);
  return count < 64 ? x.a << count : 0;
}

word shift_right(mode m, inputs x) {
  const auto count = static_cast<std::uint32_t>(x.b);
  const word a = m.type.extend(x.a);
  if (m.type.is_signed) return as_signed(a) >> std::min(count, 63U);
  return count < 64 ? a >> count : 0;
}

/// A count of bits under `.wrap` (option 0) or `.clamp`.
unsigned limited(mode m, word count) {
  return m.option == 0 ? count & 31 : std::min(static_cast<std::uint32_t>(count), 32U);
}

word funnel_shift(mode m, inputs x) {
  const word both = x.b << 32 | (x.a & 0xffffffff);
  return m.variant == 0 ? both << limited(m, x.c) >> 32 : both >> limited(m, x.c);
}

word bit_mask(mode m, inputs x) { return low_bits(limited(m, x.b)) << limited(m, x.a); }

word find_top_bit(mode m, inputs x) {
  const word bits = (is_negative(m, x.a) ? ~x.a : x.a) & m.type.mask();
  if (bits == 0) return 0xffffffff;
  const word width = std::bit_width(bits);
  return m.variant != 0 ? m.type.bits - width : width - 1;
}

word reverse_bits(mode m, inputs x) {
  word reversed = 0;
  for (unsigned i = 0; i < m.type.bits; ++i) reversed = reversed << 1 | (x.a >> i & 1);
  return reversed;
}

word extract_field(mode m, inputs x) {
  const word length = x.c & 0xff;
  if (length == 0) return 0;
  const word field = shift_right(m, {x.a, x.b & 0xff, 0, 0});
  value_type narrow = m.type;
  narrow.bits = static_cast<unsigned>(std::min<word>(length, 64));
  return narrow.extend(field);
}

word insert_field(mode /*m*/, inputs x) {
  const word position = x.c & 0xff;
  if (position >= 64) return x.b;
  const word field = low_bits(x.d & 0xff) << position;
  return (x.b & ~field) | (x.a << position & field);
}

word permute_bytes(mode /*m*/, inputs x) {
  const word bytes = x.b << 32 | (x.a & 0xffffffff);
  word result = 0;
  for (int i = 0; i < 4; ++i) {
    const word selector = x.c >> 4 * i;
    const word byte = bytes >> 8 * (selector & 7) & 0xff;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

word truth_table(mode /*m*/, inputs x) {
  word result = 0;
  for (int row = 0; row < 8; ++row) {
    if ((x.d >> row & 1) == 0) continue;
    result |= ((row & 4) != 0 ? x.a : ~x.a) & ((row & 2) != 0 ? x.b : ~x.b) &
              ((row & 1) != 0 ? x.c : ~x.c);
  }
  return result;
}

word pack(mode m, inputs x) {
  const unsigned width = m.type.bits / m.count;
  const word parts[] = {x.a, x.b, x.c, x.d};
  word packed = 0;
  for (unsigned i = 0; i < m.count; ++i) {
    packed |= shift_left(m, {parts[i] & low_bits(width), word{i} * width, 0, 0});
  }
  return packed;
}

void unpack(const instruction& in, step& now) {
  const unsigned width = in.mode.type.bits / in.mode.count;
  const word* packed = now.read(in.in[0]);
  for (unsigned i = 0; i < in.mode.count; ++i) {
    word* part = now.write(in.out[i]);
    for_each_lane(now.lanes, [&](int lane) { part[lane] = packed[lane] >> i * width; });
  }
}

void decode_move(statement& s) {
  if (s.operands.size() != 2) s.refuse("unknown number of operands");
  const std::size_t outputs = s.operands[0].parts.size();
  const std::size_t parts = s.operands[1].parts.size();
  s.code.mode.type = s.take_type();
  s.code.mode.count = static_cast<unsigned>(std::max(outputs, parts));
  if (outputs > 1) {
    s.bind(unpack, 1);
  } else {
    s.bind(parts > 1 ? per_lane<pack> : per_lane<copy>, std::min<std::size_t>(parts, 4));
  }
}

constexpr opcode integer_table[] = {
    {"mov", decode_move},
    {"selp", plain<choose, 3>},
    {"add", additive<add, carrying_add, 2>},
    {"addc", additive<add, carrying_add, 2>},
    {"sub", additive<subtract, carrying_subtract, 2>},
    {"subc", additive<subtract, carrying_subtract, 2>},
    {"mad", additive<multiply_add, carrying_multiply_add, 3>},
    {"madc", additive<multiply_add, carrying_multiply_add, 3>},
    {"mul",
     [](statement& s) {
       s.code.mode.variant = s.take_one({"lo", "hi", "wide"});
       plain<product, 2>(s);
     }},
    {"div", plain<quotient, 2>},
    {"rem", plain<remainder, 2>},
    {"neg", plain<negate, 1>},
    {"abs", plain<magnitude, 1>},
    {"min", plain<minimum, 2>},
    {"max", plain<maximum, 2>},
    {"and", plain<bit_and, 2>},
    {"or", plain<bit_or, 2>},
    {"xor", plain<bit_xor, 2>},
    {"not", plain<bit_not, 1>},
    {"cnot", plain<logical_not, 1>},
    {"lop3", plain<truth_table, 4>},
    {"shl", plain<shift_left, 2>},
    {"shr", plain<shift_right, 2>},
    {"shf",
     [](statement& s) {
       s.code.mode.variant = s.take_one({"l", "r"});
       s.code.mode.option = s.take_one({"wrap", "clamp"});
       plain<funnel_shift, 3>(s);
     }},
    {"bmsk",
     [](statement& s) {
       s.code.mode.option = s.take_one({"wrap", "clamp"});
       plain<bit_mask, 2>(s);
     }},
    {"popc", plain<count_ones, 1>},
    {"clz", plain<count_zeros, 1>},
    {"bfind",
     [](statement& s) {
       s.code.mode.variant = s.take("shiftamt") ? 1 : 0;
       plain<find_top_bit, 1>(s);
     }},
    {"brev", plain<reverse_bits, 1>},
    {"bfe", plain<extract_field, 3>},
    {"bfi", plain<insert_field, 4>},
    {"prmt", plain<permute_bytes, 3>},
};

}  // namespace

std::span<const opcode> integer_opcodes() { return integer_table; }

}  // namespace sumscope::ptx
