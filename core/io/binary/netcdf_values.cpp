// From the numbers that a netCDF variable stores to those that it stands for, by the attribute
// conventions of the netCDF User's Guide.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/binary/attribute_entries.hpp"
#include "io/binary/element_stream.hpp"
#include "io/binary/netcdf.hpp"

namespace sumscope::io {
namespace {

/// It holds a value of any of netCDF's types.
using wide_number = long double;
constexpr wide_number no_bound = std::numeric_limits<wide_number>::infinity();

/// netCDF's fill value for both types of float. It also marks what is missing once unpacked.
constexpr double float_fill = 0x1.ep122;

/// Calls `use` with a zero of that type, if netCDF has it.
template <class Use>
bool with_netcdf_type(const element_type* type, Use use) {
  if (type == nullptr) return false;
  const auto is = [&](stored_type id, auto zero) {
    if (type->id == id) use(zero);
    return type->id == id;
  };
  return is(stored_type::i8, std::int8_t{}) || is(stored_type::u8, std::uint8_t{}) ||
         is(stored_type::i16, std::int16_t{}) || is(stored_type::u16, std::uint16_t{}) ||
         is(stored_type::i32, std::int32_t{}) || is(stored_type::u32, std::uint32_t{}) ||
         is(stored_type::i64, std::int64_t{}) || is(stored_type::u64, std::uint64_t{}) ||
         is(stored_type::f32, float{}) || is(stored_type::f64, double{});
}

/// What an attribute says as numbers. Some writers put a number in a string.
struct stated_numbers {
  bool is_given = false;
  const element_type* type = nullptr;
  std::vector<wide_number> all;

  explicit stated_numbers(const attribute* a) : is_given(a != nullptr) {
    if (a == nullptr) return;
    if (a->holds == attribute::form::string) {
      std::string_view text = std::string_view(a->bytes).substr(0, a->bytes.find('\0'));
      text = text.substr(0, text.find_last_not_of(" f") + 1);
      text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
      double x = 0;
      const auto [end, status] = std::from_chars(text.begin(), text.end(), x);
      if (status == std::errc{} && end == text.end()) all.push_back(x);
    }
    if (a->holds != attribute::form::numbers) return;
    type = find_element_type(a->type);
    with_netcdf_type(type, [&](auto x) {
      constexpr std::size_t size = sizeof x;
      for (std::size_t at = 0; at + size <= a->bytes.size(); at += size) {
        std::string element = a->bytes.substr(at, size);
        if (a->big_endian) std::ranges::reverse(element);
        std::memcpy(&x, element.data(), size);
        all.push_back(static_cast<wide_number>(x));
      }
    });
  }

  bool is_float() const { return type != nullptr && !type->is_integer(); }
  bool is_f32() const { return type != nullptr && type->is(dtype::f32); }
};

struct valid_range {
  wide_number low = -no_bound;
  wide_number high = no_bound;
};

/// A value is missing if it is one of `codes` or lies outside a range.
struct decoding {
  const element_type* type = nullptr;  ///< that the stored bits are read as
  std::vector<wide_number> codes;
  valid_range stored;
  valid_range unpacked;
  std::optional<double> scale;
  std::optional<double> offset;
  dtype unpacked_type = dtype::f64;
  std::string obstacle;
};

std::optional<wide_number> default_fill(const element_type& type) {
  switch (type.id) {
    case stored_type::i16: return -32767;
    case stored_type::u16: return 65535;
    case stored_type::i32: return -2147483647;
    case stored_type::u32: return 4294967295U;
    case stored_type::i64: return -9223372036854775806LL;
    case stored_type::u64: return 18446744073709551614ULL;
    case stored_type::f32:
    case stored_type::f64: return float_fill;
    default: return std::nullopt;  // Every value of a byte is valid.
  }
}

/// The classic formats have only signed integers, so attributes say which are not.
const element_type* meant_type(const element_type& stored,
                               const std::vector<attribute>& attributes) {
  if (!stored.is_integer() || stored.id == stored_type::boolean) return &stored;
  std::string said(string_attribute(attributes, "_Unsigned"));
  for (char& c : said) c |= 0x20;
  bool is_unsigned = said == "true" || (said != "false" && stored.name.starts_with('u'));
  for (const char* name : {"valid_range", "valid_max"}) {
    const stated_numbers range(find_attribute(attributes, name));
    is_unsigned |= stored.bits == 8 && said.empty() && !range.is_float() && !range.all.empty() &&
                   range.all.front() >= 0 && range.all.back() > 127 && range.all.back() <= 255;
  }
  return find_element_type(fmt::format("{}{}", is_unsigned ? 'u' : 'i', stored.bits));
}

decoding decoding_of(const element_type& stored, const std::vector<attribute>& attributes) {
  decoding d;
  d.type = meant_type(stored, attributes);
  const auto stated = [&](const char* name, std::size_t count) {
    stated_numbers found(find_attribute(attributes, name));
    if (found.is_given && count != 0 && found.all.size() != count) {
      d.obstacle = fmt::format("its {} is not {}", name, count == 1 ? "a number" : "two numbers");
      found.all.clear();
    }
    return found;
  };
  // An attribute's bits are read as the data's are.
  const auto as_stored = [&](stated_numbers given) {
    if (d.type == &stored || given.is_float()) return given;
    const wide_number span = std::ldexp(wide_number{1}, static_cast<int>(stored.bits));
    for (wide_number& x : given.all) {
      if (d.type->name.starts_with('u') && x < 0 && x >= -span / 2) x += span;
      if (d.type->name.starts_with('i') && x >= span / 2 && x < span) x -= span;
    }
    return given;
  };

  const stated_numbers scale = stated("scale_factor", 1);
  const stated_numbers offset = stated("add_offset", 1);
  if (!scale.all.empty()) d.scale = static_cast<double>(scale.all[0]);
  if (!offset.all.empty()) d.offset = static_cast<double>(offset.all[0]);
  // The attributes' type, unless f32 could not even hold what is stored.
  if ((!d.scale || scale.is_f32()) && (!d.offset || offset.is_f32()) &&
      (stored.bits <= 16 || stored.is(dtype::f32))) {
    d.unpacked_type = dtype::f32;
  }

  const stated_numbers fill = as_stored(stated("_FillValue", 0));
  d.codes = as_stored(stated("missing_value", 0)).all;
  d.codes.insert(d.codes.end(), fill.all.begin(), fill.all.end());
  // As an unsigned number, a signed type's default lies in the middle of the data.
  if (const auto code = default_fill(stored); code && !fill.is_given && d.type == &stored) {
    d.codes.push_back(*code);
  }
  // xarray stores a missing date or time span as NumPy does, with no attribute to say so.
  if (stored.id == stored_type::i64 && find_attribute(attributes, "units") != nullptr) {
    d.codes.push_back(std::numeric_limits<std::int64_t>::min());
  }
  if (d.codes.size() > limits::netcdf_codes.most) d.obstacle = limits::netcdf_codes.excess();

  const auto bound = [&](const char* name, bool low, bool high) {
    const stated_numbers given = as_stored(stated(name, low && high ? 2 : 1));
    if (given.all.empty()) return;
    // Older conventions gave the range of packed integers in the unpacked type and units.
    const bool of_unpacked = (d.scale || d.offset) && stored.is_integer() && given.is_float();
    valid_range& range = of_unpacked ? d.unpacked : d.stored;
    if (low && !std::isnan(given.all.front())) range.low = given.all.front();
    if (high && !std::isnan(given.all.back())) range.high = given.all.back();
    if (range.low > range.high) d.obstacle = "its valid range is empty";
  };
  if (find_attribute(attributes, "valid_range") != nullptr) {
    bound("valid_range", true, true);
  } else {
    bound("valid_min", true, false);
    bound("valid_max", false, true);
  }
  return d;
}

template <class T>
constexpr T min_of =
    std::is_integral_v<T> ? std::numeric_limits<T>::min() : -std::numeric_limits<T>::infinity();
template <class T>
constexpr T max_of =
    std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();

/// A float is rounded as its writer's own values were: a double 1e20 marks the f32 nearest to it.
template <class T>
T nearest_of(wide_number x) {
  if constexpr (std::is_integral_v<T>) x = std::clamp<wide_number>(x, min_of<T>, max_of<T>);
  return static_cast<T>(x);
}

/// `decoding` in the types of one variable.
template <class Stored, class Unpacked>
class decoder {
 public:
  explicit decoder(const decoding& d)
      : low_(nearest_of<Stored>(std::is_integral_v<Stored> ? std::ceil(d.stored.low)
                                                           : d.stored.low)),
        high_(nearest_of<Stored>(std::is_integral_v<Stored> ? std::floor(d.stored.high)
                                                            : d.stored.high)),
        unpacked_low_(static_cast<Unpacked>(d.unpacked.low)),
        unpacked_high_(static_cast<Unpacked>(d.unpacked.high)),
        scale_(static_cast<Unpacked>(d.scale.value_or(1))),
        offset_(static_cast<Unpacked>(d.offset.value_or(-0.0))) {
    for (const wide_number code : d.codes) {
      if (std::isnan(code)) {
        nan_is_code_ = true;
      } else if (const auto held = nearest_of<Stored>(code);
                 std::is_integral_v<Stored> ? static_cast<wide_number>(held) == code
                                            : std::isinf(held) == std::isinf(code)) {
        codes_.push_back(held);
      }
    }
  }

  /// A stored value outside the valid range, if there is one.
  std::optional<Stored> invalid() const {
    if (low_ > min_of<Stored>) return min_of<Stored>;
    if (high_ < max_of<Stored>) return max_of<Stored>;
    return std::nullopt;
  }

  std::vector<std::string> spelled_codes() const {
    std::vector<std::string> all;
    all.reserve(codes_.size() + 2);
    for (const Stored code : codes_) all.push_back(fmt::format("{}", code));
    if (nan_is_code_ && !std::is_integral_v<Stored>) all.emplace_back("nan");
    if (invalid()) all.push_back(fmt::format("{}", *invalid()));
    return all;
  }

  /// Gives all invalid values one code.
  void mark(const Stored* in, std::size_t count, Stored* out) const {
    const Stored low = low_, high = high_, code = *invalid();
    for (std::size_t i = 0; i < count; ++i) out[i] = in[i] < low || in[i] > high ? code : in[i];
  }

  /// The product and the sum are each rounded, as NumPy's are for netCDF4 and xarray.
  void unpack(const Stored* in, std::size_t count, Unpacked* __restrict out) const {
    constexpr auto fill = static_cast<Unpacked>(float_fill);
    for (std::size_t i = 0; i < count; ++i) {
      const Unpacked x = static_cast<Unpacked>(in[i]) * scale_ + offset_;
      const bool outside =
          (in[i] < low_) | (in[i] > high_) | (x < unpacked_low_) | (x > unpacked_high_);
      out[i] = outside | (nan_is_code_ & std::isnan(x)) ? fill : x;
    }
    for (const Stored code : codes_) {
      for (std::size_t i = 0; i < count; ++i) out[i] = in[i] == code ? fill : out[i];
    }
  }

 private:
  Stored low_, high_;
  Unpacked unpacked_low_, unpacked_high_, scale_, offset_;
  std::vector<Stored> codes_;
  bool nan_is_code_ = false;
};

/// Makes the elements of `e` those that `change` works out from its present ones.
template <class In, class Out, class Change>
void derive_elements(entry& e, const std::string& label, const Change& change) {
  const auto derived = std::make_shared<byte_source>(byte_source{count_of(e) * sizeof(Out)});
  derived->open = [stored = e, label, change] {
    const std::size_t length = std::clamp<std::uint64_t>(count_of(stored), 1, 1 << 13);
    return read_pieces([read = read_elements(stored, label), change, in = std::vector<In>(length),
                        out = std::vector<Out>(length)]() mutable {
      const std::size_t count =
          read({reinterpret_cast<char*>(in.data()), in.size() * sizeof(In)}) / sizeof(In);
      change(in.data(), count, out.data());
      return std::string_view(reinterpret_cast<const char*>(out.data()), count * sizeof(Out));
    });
  };
  e.source = derived;
  e.offset = 0;
  e.strides.clear();
  e.big_endian = false;
}

template <class Stored, class Unpacked>
void decode_as(entry& e, const decoding& d, const std::string& label) {
  const decoder<Stored, Unpacked> rules(d);
  if (d.scale || d.offset) {
    derive_elements<Stored, Unpacked>(e, label, [rules](auto... all) { rules.unpack(all...); });
    e.type = &element_type_of(d.unpacked_type);
    e.missing = {fmt::format("{}", float_fill)};
    return;
  }
  e.missing = rules.spelled_codes();
  if (rules.invalid()) {
    derive_elements<Stored, Stored>(e, label, [rules](auto... all) { rules.mark(all...); });
  }
}

}  // namespace

bool is_decoding_attribute(const attribute& a) {
  constexpr std::string_view names[] = {"_FillValue", "missing_value", "valid_range", "valid_min",
                                        "valid_max",  "scale_factor",  "add_offset",  "_Unsigned"};
  if (std::ranges::find(names, a.name) == std::end(names)) return false;
  // xarray gives every float this fill value, and a NaN is no number with or without it.
  const stated_numbers given(&a);
  return a.name != "_FillValue" || given.all.size() != 1 || !std::isnan(given.all[0]);
}

entry decoded_variable(const entry& stored, const std::vector<attribute>& attributes,
                       const std::string& label) {
  decoding d = decoding_of(*stored.type, attributes);
  entry e = stored;
  e.type = d.type;
  if (d.obstacle.empty()) {
    const bool known = with_netcdf_type(d.type, [&]<class Stored>(Stored /*zero*/) {
      if constexpr (sizeof(Stored) <= 2 || std::is_same_v<Stored, float>) {
        if (d.unpacked_type == dtype::f32) return decode_as<Stored, float>(e, d, label);
      }
      decode_as<Stored, double>(e, d, label);
    });
    if (known || std::ranges::none_of(attributes, is_decoding_attribute)) return e;
    d.obstacle = fmt::format("netCDF has no type {}", stored.type->name);
  }
  return not_understood(stored.name, "a netCDF variable that cannot be decoded: " + d.obstacle,
                        stored.source);
}

}  // namespace sumscope::io
