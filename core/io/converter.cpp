#include "io/converter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "io/gaps.hpp"

namespace sumscope::io {
namespace {

static_assert(std::endian::native == std::endian::little, "the readers assume a little-endian CPU");

// Both kinds of long double have 15 exponent bits.
constexpr int long_bias = 16383;
constexpr int long_special = 0x7fff;

// Most 64-bit integers are below 2^53. So many of those can be cast, and summed in 64 bits.
constexpr std::size_t integer_block = 256;

template <class T>
T load(const std::byte* in, std::size_t i) {
  T value;
  std::memcpy(&value, in + i * sizeof value, sizeof value);
  return value;
}

/// The f32 bits of an 8-bit or 4-bit float. "fn" types have no infinity, and "fnuz" types use the
/// code of -0 for their only NaN.
std::uint64_t small_float_bits(stored_type type, unsigned code) {
  constexpr format to = format_of(dtype::f32);
  const auto finite = [&](int width, int fraction_bits, int bias) {
    const unsigned sign_bit = 1U << (width - 1);
    const unsigned field = (code & (sign_bit - 1)) >> fraction_bits;
    const unsigned implicit = 1U << fraction_bits;
    return encode({(code & sign_bit) != 0, (code & (implicit - 1)) | (field == 0 ? 0 : implicit),
                   std::max(static_cast<int>(field), 1) - bias - fraction_bits},
                  to);
  };
  switch (type) {
    case stored_type::f8e4m3: return (code & 0x7f) == 0x7f ? to.nan() : finite(8, 3, 7);
    case stored_type::f8e4m3fnuz: return code == 0x80 ? to.nan() : finite(8, 3, 8);
    case stored_type::f8e5m2: return convert_bits(code << 8, format_of(dtype::f16), to);
    case stored_type::f8e5m2fnuz: return code == 0x80 ? to.nan() : finite(8, 2, 16);
    case stored_type::f8e8m0:
      return code == 0xff ? to.nan() : encode({false, 1, static_cast<int>(code) - 127}, to);
    default: return finite(4, 1, 1);
  }
}

void widen_small_floats(const element_type& from, const std::byte* in, std::size_t count,
                        float* out) {
  std::array<float, 256> table{};
  for (unsigned code = 0; code < 1U << from.bits; ++code) {
    table[code] = from_bits<float>(small_float_bits(from.id, code));
  }
  if (from.bits == 8) {
    for (std::size_t i = 0; i < count; ++i) out[i] = table[load<std::uint8_t>(in, i)];
    return;
  }
  for (std::size_t i = 0; i < count / 2; ++i) {
    const auto pair = load<std::uint8_t>(in, i);
    out[2 * i] = table[pair & 15];
    out[2 * i + 1] = table[pair >> 4];
  }
}

template <class From, class To>
void widen_integers(const std::byte* in, std::size_t count, void* out) {
  for (std::size_t i = 0; i < count; ++i) static_cast<To*>(out)[i] = load<From>(in, i);
}

/// For the integers that `To` holds exactly.
template <class To>
void widen_exactly(const element_type& from, const std::byte* in, std::size_t count, void* out) {
  switch (from.id) {
    case stored_type::i8: return widen_integers<std::int8_t, To>(in, count, out);
    case stored_type::u8: return widen_integers<std::uint8_t, To>(in, count, out);
    case stored_type::i16: return widen_integers<std::int16_t, To>(in, count, out);
    case stored_type::u16: return widen_integers<std::uint16_t, To>(in, count, out);
    case stored_type::i32: return widen_integers<std::int32_t, double>(in, count, out);
    case stored_type::u32: return widen_integers<std::uint32_t, double>(in, count, out);
    default:
      for (std::size_t i = 0; i < count; ++i) {
        static_cast<To*>(out)[i] = static_cast<To>(in[i] != std::byte{0});
      }
  }
}

bool is_long_double(const element_type& type) { return type.bits == 128; }

}  // namespace

converter::converter(const element_type& from, dtype to, std::string label)
    : from_(from), to_(to), label_(std::move(label)) {
  if (is_long_double(from)) {
    lowest_exponent_ = 1 - long_bias - 112;
    bins_.resize(long_special + 112);
  } else if (from.may_round) {
    bins_.resize(1);
  } else if (!holds(to, from.widened)) {
    const format f = format_of(from.widened);
    lowest_exponent_ = f.quantum_exponent();
    bins_.resize(std::size_t{1} << f.exponent_bits);
  }
}

void converter::keep_remainders(bool parts) {
  left_.emplace();
  keep_parts_ = parts;
}

void converter::keep_parts(std::uint64_t index, bool negative, int128 magnitude, int exponent,
                           std::uint64_t bits) {
  constexpr format f = format_of(dtype::f64);
  for (std::size_t part = 0;; ++part) {
    const scaled taken = decode(bits, f);
    if (taken.exponent <= exponent) return;
    magnitude -= int128{taken.significand} << (taken.exponent - exponent);
    if (magnitude == 0) return;
    if (magnitude < 0) {
      magnitude = -magnitude;
      negative = !negative;
    }
    bits = encode_wide(false, static_cast<uint128>(magnitude), exponent, f);
    left_->set(part, index, from_bits<double>(bits | (negative ? f.sign_bit() : 0)));
  }
}

template <element To, class Unsigned>
To converter::round_one(std::size_t i, bool negative, Unsigned magnitude, int exponent) {
  constexpr format to = format_of(dtype_of<To>);
  const auto low = static_cast<std::uint64_t>(magnitude);
  const auto high = static_cast<std::uint64_t>(uint128{magnitude} >> 64);
  // Signs are random, so nothing here may branch on one.
  const std::int64_t sign = 1 - 2 * static_cast<std::int64_t>(negative);
  int128* bin = &bins_[static_cast<std::size_t>(exponent - lowest_exponent_)];
  bin[0] += int128{low} * sign;
  if (high != 0) bin[64] += int128{high} * sign;

  const std::uint64_t bits =
      high == 0 ? encode({false, low, exponent}, to) : encode_wide(false, magnitude, exponent, to);
  if (magnitude != 0) {
    const int last_one =
        exponent + (low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high));
    const bool infinite = bits == to.infinity();
    const bool changed = infinite || last_one < decode(bits, to).exponent;
    rounded_ += static_cast<std::uint64_t>(changed);
    if (std::is_same_v<To, double> && left_) {
      if (infinite || last_one < to.quantum_exponent()) {
        left_->complete = false;
      } else if (keep_parts_ && changed) {
        keep_parts(done_ + i, negative, static_cast<int128>(magnitude), exponent, bits);
      }
    }
    if (infinite) ++overflowed_;
    if (bits == 0) ++vanished_;
  }
  return from_bits<To>(bits | static_cast<std::uint64_t>(negative) << (to.width() - 1));
}

template <element To, element From>
void converter::round_floats(const std::byte* in, std::size_t count, To* out) {
  constexpr format from = format_of(dtype_of<From>);
  for (std::size_t i = 0; i < count; ++i) {
    const auto value = load<From>(in, i);
    if (!is_finite(bits_of(value), from)) {
      out[i] = is_gap(value) ? from_bits<To>(gap_bits(dtype_of<To>)) : convert<To>(value);
    } else if (holds(dtype_of<To>, dtype_of<From>)) {
      out[i] = convert<To>(value);
    } else {
      const scaled x = decode(bits_of(value), from);
      out[i] = round_one<To>(i, x.negative, x.significand, x.exponent);
    }
  }
}

template <element To>
void converter::round_long_doubles(const std::byte* in, std::size_t count, To* out) {
  constexpr format to = format_of(dtype_of<To>);
  const bool quad = from_.id == stored_type::f128;
  const int fraction_bits = quad ? 112 : 63;
  const uint128 implicit = uint128{1} << fraction_bits;
  uint128 all_bits = 0;
  bool malformed = false;
  for (std::size_t i = 0; i < count; ++i) {
    const auto bits = load<uint128>(in, i);
    const auto top = static_cast<std::uint16_t>(bits >> (quad ? 112 : 64));
    const bool negative = top >> 15 != 0;
    const int field = top & long_special;
    const uint128 fraction = bits & (implicit - 1);
    all_bits |= bits;
    // x87 stores the leading bit, and sets it in exactly the values that imply it elsewhere.
    malformed |= !quad && ((bits & implicit) != 0) != (field != 0);
    if (field != long_special) {
      out[i] = round_one<To>(i, negative, field == 0 ? fraction : fraction | implicit,
                             std::max(field, 1) - long_bias - fraction_bits);
    } else {
      const std::uint64_t infinity = to.infinity() | (negative ? to.sign_bit() : 0);
      out[i] = from_bits<To>(fraction != 0 ? to.nan() : infinity);
      if (left_) left_->non_finite += widen(out[i]);
    }
  }
  // Short binary128 values lie wholly in x87's padding, and would all be read as zero.
  const bool only_padding = all_bits != 0 && all_bits << 48 == 0;
  if (malformed || (from_.id == stored_type::long_double && only_padding)) {
    throw error(
        fmt::format("{}: the long doubles do not look like x86's; use --dtype f128 if they were "
                    "saved on ARM or RISC-V{}",
                    label_, malformed ? "" : ", or --dtype f80 if they are zeros from x86"));
  }
}

void converter::split_integers(const std::byte* in, std::size_t count, double* out,
                               std::uint64_t index) {
  const bool is_signed = from_.id == stored_type::i64;
  std::uint64_t reached = 0;
  std::uint64_t short_sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    reached |= load<std::uint64_t>(in, i) + (is_signed ? std::uint64_t{1} << 52 : 0);
    short_sum += load<std::uint64_t>(in, i);
  }
  if (reached >> 53 == 0) {
    bins_[0] += static_cast<std::int64_t>(short_sum);
    return widen_integers<std::int64_t, double>(in, count, out);
  }
  std::array<double, integer_block> rests;
  int128 sum = 0;
  std::uint64_t rounded = 0;
  // In integers, so that the rounding mode does not matter.
  for (std::size_t i = 0; i < count; ++i) {
    const auto bits = load<std::uint64_t>(in, i);
    const std::uint64_t flip = is_signed ? 0 - (bits >> 63) : 0;
    const std::uint64_t magnitude = (bits ^ flip) - flip;
    const int shift = 11 - std::countl_zero(magnitude | std::uint64_t{1} << 52);
    const std::int64_t unit = std::int64_t{1} << shift;
    const auto low = static_cast<std::int64_t>(magnitude) & (unit - 1);
    const auto high = static_cast<std::int64_t>(magnitude >> shift);
    const std::int64_t up = 2 * low + (high & 1) > unit ? 1 : 0;
    const auto sign = static_cast<std::int64_t>(flip | 1);
    out[i] = static_cast<double>((high + up) * sign) * static_cast<double>(unit);
    rests[i] = static_cast<double>((low - up * unit) * sign);
    rounded += low != 0 ? 1 : 0;
    sum += static_cast<int128>(uint128{flip} << 64 | bits);
  }
  bins_[0] += sum;
  rounded_ += rounded;
  if (!keep_parts_ || rounded == 0) return;
  left_->parts.resize(1);
  std::vector<double>& part = left_->parts[0];
  if (part.empty()) part.reserve(expected_);
  part.resize(index);
  part.insert(part.end(), rests.begin(), rests.begin() + count);
}

template <element To>
void converter::round_integers(const std::byte* in, std::size_t count, To* out) {
  if constexpr (std::is_same_v<To, double>) {
    for (std::size_t first = 0; first < count; first += integer_block) {
      split_integers(in + 8 * first, std::min(integer_block, count - first), out + first,
                     done_ + first);
    }
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      const auto bits = load<std::uint64_t>(in, i);
      const std::uint64_t flip = from_.id == stored_type::i64 ? 0 - (bits >> 63) : 0;
      out[i] = round_one<To>(i, flip != 0, (bits ^ flip) - flip, 0);
    }
  }
}

template <element To>
[[gnu::flatten]] void converter::run_to(const std::byte* in, std::size_t count, To* out) {
  if (is_long_double(from_)) {
    round_long_doubles(in, count, out);
  } else if (from_.may_round) {
    round_integers(in, count, out);
  } else {
    with_type(from_.widened, [&]<class From>(From) { round_floats<To, From>(in, count, out); });
  }
}

void converter::run(const void* in, std::size_t count, void* out) {
  if (count == 0) return;
  const auto* bytes = static_cast<const std::byte*>(in);
  if (from_.is(to_)) {
    std::memcpy(out, in, count * size_of(to_));
  } else if (from_.may_round || from_.is(from_.widened)) {
    with_type(to_, [&]<class To>(To) { run_to(bytes, count, static_cast<To*>(out)); });
  } else if (!from_.is_integer()) {
    widen_small_floats(from_, bytes, count, static_cast<float*>(out));
  } else if (to_ == dtype::f64) {
    widen_exactly<double>(from_, bytes, count, out);
  } else {
    widen_exactly<float>(from_, bytes, count, out);
  }
  done_ += count;
}

void converter::finish(description& info, std::vector<std::string>& notes) {
  info.type = to_;
  info.rounded += rounded_;
  if (rounded_ == 0) return;
  if (!info.source_sum) {
    rational total;
    for (std::size_t k = 0; k < bins_.size(); ++k) {
      const int twos = lowest_exponent_ + static_cast<int>(k);
      if (bins_[k] != 0) total = total + rational::of_integer(bins_[k], twos);
    }
    info.source_sum = total;
  }
  if (left_) {
    for (std::vector<double>& part : left_->parts) part.resize(done_);
    info.remainder = std::make_shared<remainders>(std::move(*left_));
    return;
  }
  const auto note = [&](std::uint64_t count, std::string_view what) {
    if (count == 0) return;
    notes.push_back(fmt::format("{}: {} of {} {} values {} in {}", quote(info.name), count,
                                info.count, from_.name, what, name_of(to_)));
  };
  note(overflowed_, "overflowed to infinity");
  note(vanished_, "underflowed to zero");
}

}  // namespace sumscope::io
