#include "io/stored_codes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/rational.hpp"
#include "base/text.hpp"
#include "io/converter.hpp"
#include "io/typed_codes.hpp"
#include "io/with_word.hpp"

namespace sumscope::io {
namespace {

using pattern_list = std::vector<uint128>;

/// Where a float of 16 bits or more keeps its sign and exponent.
struct float_layout {
  uint128 sign;
  uint128 infinity;

  static float_layout of(const element_type& type) {
    if (type.id == stored_type::f128) return {uint128{1} << 127, uint128{0x7fff} << 112};
    // x87 stores the leading bit of the significand.
    if (type.bits == 128) return {uint128{1} << 79, uint128{0xffff} << 63};
    return {format_of(type.widened).sign_bit(), format_of(type.widened).infinity()};
  }
};

/// Nothing if it lies far outside the range of every type.
std::optional<rational> magnitude_of(const typed_number& code) {
  if (std::abs(code.tens + std::ssize(code.digits)) > 5000) return std::nullopt;
  return rational::of_digits(code.digits, 0, static_cast<int>(code.tens));
}

/// `x` is below 2^126.
int128 nearest_integer(rational x) {
  int128 found = 0;
  for (int part = 0; part < 3; ++part) {
    const double step = std::round(x.round_to(dtype::f64));
    found += static_cast<int128>(step);
    x = x - rational::of(step);
  }
  return found;
}

pattern_list integer_patterns(const typed_number& code, const element_type& type) {
  if (code.form != typed_number::kind::finite || code.tens < 0 ||
      code.tens + std::ssize(code.digits) > 20) {
    return {};
  }
  const int128 value = nearest_integer(*magnitude_of(code)) * (code.negative ? -1 : 1);
  const bool is_signed = type.id >= stored_type::i8 && type.id <= stored_type::i64;
  const int128 end = int128{1} << (type.bits - (is_signed ? 1 : 0));
  if (value >= end || value < (is_signed ? -end : 0)) return {};
  return {static_cast<uint128>(value)};
}

/// For booleans and 8-bit floats: the bytes that read as the code does in f32.
pattern_list byte_patterns(const typed_number& code, const element_type& type) {
  std::array<std::uint8_t, 256> bytes{};
  std::iota(bytes.begin(), bytes.end(), 0);
  std::array<float, 256> meanings{};
  converter(type, dtype::f32).run(bytes.data(), bytes.size(), meanings.data());
  double size = infinity;
  if (code.form == typed_number::kind::finite) {
    size = magnitude_of(code).value_or(rational()).round_to(dtype::f32);
    if (std::isinf(size) || (size == 0 && !code.digits.empty())) return {};
  }
  pattern_list found;
  for (const std::uint8_t byte : bytes) {
    const bool same = code.form == typed_number::kind::nan
                          ? std::isnan(meanings[byte])
                          : meanings[byte] == (code.negative ? -size : size);
    if (same) found.push_back(byte);
  }
  return found;
}

/// The bits of the long double nearest to `size`, unless that is out of the normal range.
std::optional<uint128> long_double_bits(const rational& size, const element_type& type) {
  const bool quad = type.id == stored_type::f128;
  const int fraction_bits = quad ? 112 : 63;
  int exponent = size.binary_exponent();
  auto significand = static_cast<uint128>(
      nearest_integer(size * rational::of_integer(1, fraction_bits - exponent)));
  if (significand >> (fraction_bits + 1) != 0) {
    significand >>= 1;
    ++exponent;
  }
  if (exponent < -16382 || exponent > 16383) return std::nullopt;
  const uint128 field = static_cast<unsigned>(exponent + 16383);
  return quad ? ((field - 1) << 112) + significand : field << 64 | significand;
}

pattern_list float_patterns(const typed_number& code, const element_type& type) {
  const float_layout layout = float_layout::of(type);
  const uint128 sign = code.negative ? layout.sign : 0;
  if (code.form == typed_number::kind::infinite) return {sign | layout.infinity};
  if (code.digits.empty()) return {0, layout.sign};
  const std::optional<rational> size = magnitude_of(code);
  if (!size) return {};
  const double nearest = size->round_to(type.widened);
  const bool fits = nearest != 0 && std::isfinite(nearest);
  pattern_list found;
  if (type.bits != 128) {
    if (fits) found.push_back(sign | to_bits(nearest, type.widened));
    return found;
  }
  if (const auto bits = long_double_bits(*size, type)) found.push_back(sign | *bits);
  // In C and in Python, -999.9 is a double before it is stored in a long double.
  if (fits) found.push_back(sign | *long_double_bits(rational::of(nearest), type));
  return found;
}

}  // namespace

stored_codes::stored_codes(const std::vector<std::string>& spellings, const element_type& type)
    : type_(type) {
  for (const std::string& spelling : spellings) {
    const std::optional<typed_number> code = typed_number::parse(spelling);
    if (!code) {
      throw error(fmt::format("--missing {} is not a number, and only text can hold a word",
                              quote(spelling)));
    }
    pattern_list more;
    if (type.is_integer() && type.id != stored_type::boolean) {
      more = integer_patterns(*code, type);
    } else if (type.bits == 8) {
      more = byte_patterns(*code, type);
    } else if (code->form == typed_number::kind::nan) {
      nans_ = true;
    } else {
      more = float_patterns(*code, type);
    }
    patterns_.insert(patterns_.end(), more.begin(), more.end());
  }
}

template <class Bits>
void stored_codes::find_as(const std::byte* in, std::size_t count, std::uint8_t* absent) const {
  const float_layout layout = float_layout::of(type_);
  // x87's padding may hold anything.
  const auto used = static_cast<Bits>(type_.bits == 128 ? layout.sign | (layout.sign - 1) : ~0ULL);
  const auto mark = [&](auto matches) {
    for (std::size_t i = 0; i < count; ++i) {
      Bits bits;
      std::memcpy(&bits, in + i * sizeof bits, sizeof bits);
      absent[i] |= static_cast<std::uint8_t>(matches(bits));
    }
  };
  for (const uint128 wide : patterns_) {
    mark([used, pattern = static_cast<Bits>(wide)](Bits bits) { return (bits & used) == pattern; });
  }
  if (!nans_) return;
  mark([size = static_cast<Bits>(layout.sign - 1),
        most = static_cast<Bits>(layout.infinity)](Bits bits) { return (bits & size) > most; });
}

std::size_t stored_codes::find(const void* in, std::size_t count, std::uint8_t* absent) const {
  std::fill_n(absent, count, 0);
  const auto* bytes = static_cast<const std::byte*>(in);
  with_word(type_.bits / 8, [&]<class Bits>(Bits) { find_as<Bits>(bytes, count, absent); });
  return std::accumulate(absent, absent + count, std::size_t{0});
}

}  // namespace sumscope::io
