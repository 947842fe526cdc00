#include "io/generators/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/rational.hpp"
#include "io/limits.hpp"

namespace sumscope::io {
namespace {

std::optional<int> parse_exponent(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  int value = 0;
  const auto [stop, status] = std::from_chars(text.begin(), text.end(), value);
  if (status != std::errc{} || stop != text.end()) return std::nullopt;
  // Far outside every type's range, yet cheap to raise ten to.
  return std::clamp(value, -20000, 20000);
}

/// The exact value of an unsigned decimal, hex float or power of two.
std::optional<rational> parse_magnitude(std::string_view text) {
  if (text.starts_with("2^")) {
    const std::optional<int> twos = parse_exponent(text.substr(2));
    return twos ? std::optional(rational::of_integer(1, *twos)) : std::nullopt;
  }
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);
  const std::size_t mark = std::min(text.find_first_of(hex ? "pP" : "eE"), text.size());
  const auto exponent = mark == text.size() ? 0 : parse_exponent(text.substr(mark + 1));
  std::string digits(text.substr(0, mark));
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (!exponent || digits.empty() || digits.size() > 2000) return std::nullopt;
  const auto places = static_cast<int>(digits.size() - point);
  const int base = hex ? 16 : 10;
  rational whole;
  for (const char& c : digits) {
    int digit = 0;
    if (std::from_chars(&c, &c + 1, digit, base).ec != std::errc{}) return std::nullopt;
    whole = whole * rational::of_integer(base) + rational::of_integer(digit);
  }
  return whole * (hex ? rational::of_integer(1, *exponent - 4 * places)
                      : rational::of_integer(1, 0, *exponent - places));
}

}  // namespace

parameters::parameters(std::string_view family, std::string_view text, dtype type)
    : context_(fmt::format("gen:{}", family)),
      given_(parse_settings(text, context_)),
      known_{"n", "shape"},
      spelling_(context_),
      type_(type) {
  if (const setting* shape = find("shape")) {
    if (find("n") != nullptr) fail("give n or shape, not both");
    read_shape(shape->value);
  } else {
    count_ = whole("n", 1'000'000);
    shape_ = {count_};
    check_size(count_);
  }
  seed_ = whole("seed", 1);
}

void parameters::check_size(uint128 count) const {
  if (count > uint128{1} << 60) fail("at most 2^60 values can be generated");
}

void parameters::read_shape(std::string_view text) {
  std::string spelled;
  uint128 extent = 1;  // An empty dimension does not excuse the others.
  for (const std::string_view piece : split(text.empty() ? "x" : text, 'x')) {
    const std::optional<std::uint64_t> length = parse_count(piece);
    if (!length) fail(fmt::format("shape must look like 4096x4096, not {}", quote(text)));
    extent *= std::max<std::uint64_t>(*length, 1);
    check_size(extent);
    count_ *= *length;
    spelled += fmt::format("{}{}", shape_.empty() ? "" : "x", *length);
    shape_.push_back(*length);
    limits::dimensions.check(shape_.size(), context_);
  }
  record("shape", spelled);
}

std::uint64_t parameters::whole(std::string_view key, std::uint64_t fallback) {
  const setting* given = find(key);
  const std::optional<std::uint64_t> value = given ? parse_count(given->value) : fallback;
  if (!value) {
    fail(fmt::format("{} must be a whole number such as 100, 1e6 or 2^20, not {}", key,
                     quote(given->value)));
  }
  record(key, std::to_string(*value));
  return *value;
}

double parameters::real(std::string_view key, std::string_view fallback, dtype rounded_to) {
  const setting* given = find(key);
  const std::string_view text = given ? given->value : fallback;
  record(key, text);
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative || text.starts_with('+') ? 1 : 0);
  if (digits == "nan") return from_bits<double>(format_of(dtype::f64).nan());
  double magnitude = std::numeric_limits<double>::infinity();
  if (digits != "inf") {
    const std::optional<rational> exact = parse_magnitude(digits);
    if (!exact) fail(fmt::format("{} must be a number, not {}", key, quote(text)));
    magnitude = exact->round_to(rounded_to);
    if (std::isinf(magnitude) || (magnitude == 0 && exact->sign() != 0)) {
      fail(fmt::format("{}={} is outside the range of {}{}", key, text, name_of(rounded_to),
                       rounded_to == dtype::f64 ? "" : "; choose a wider --dtype"));
    }
  }
  return negative ? -magnitude : magnitude;
}

std::string parameters::full_spelling() const {
  for (const setting& given : given_) {
    if (std::find(known_.begin(), known_.end(), given.key) != known_.end()) continue;
    fail(fmt::format("there is no parameter {}; it takes {}{}", quote(given.key),
                     join_words(known_, "and"),
                     given.key == "dtype" ? ", and its type from --dtype" : ""));
  }
  return spelling_;
}

void parameters::fail(std::string_view problem) const {
  throw error(fmt::format("{}: {}", context_, problem));
}

const setting* parameters::find(std::string_view key) const {
  for (const setting& given : given_) {
    if (given.key == key) return &given;
  }
  return nullptr;
}

void parameters::record(std::string_view key, std::string_view value) {
  if (key != "n" && key != "shape") known_.emplace_back(key);
  spelling_ += fmt::format(",{}={}", key, value);
}

}  // namespace sumscope::io
