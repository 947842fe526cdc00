#include "base/number_text.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <utility>

namespace sumscope {
namespace {

std::optional<std::uint64_t> parse_digits(std::string_view text) {
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, status] = std::from_chars(text.begin(), end, value);
  if (status != std::errc{} || stop != end) return std::nullopt;
  return value;
}

std::optional<std::uint64_t> times_power(std::optional<std::uint64_t> value,
                                         std::optional<std::uint64_t> base,
                                         std::optional<std::uint64_t> exponent) {
  if (!value || !base || !exponent || *exponent > 64) return std::nullopt;
  std::uint64_t product = *value;
  for (std::uint64_t i = 0; i < *exponent; ++i) {
    if (__builtin_mul_overflow(product, *base, &product)) return std::nullopt;
  }
  return product;
}

}  // namespace

std::string_view name_of(dtype type) {
  constexpr std::string_view names[] = {"f16", "bf16", "f32", "f64"};
  return names[static_cast<int>(type)];
}

std::optional<dtype> parse_dtype(std::string_view name) {
  constexpr std::pair<std::string_view, dtype> names[] = {
      {"f16", dtype::f16},   {"float16", dtype::f16}, {"fp16", dtype::f16},
      {"half", dtype::f16},  {"bf16", dtype::bf16},   {"bfloat16", dtype::bf16},
      {"f32", dtype::f32},   {"float32", dtype::f32}, {"fp32", dtype::f32},
      {"f64", dtype::f64},   {"float64", dtype::f64}, {"fp64", dtype::f64},
      {"double", dtype::f64}};
  for (const auto& [known, type] : names) {
    if (name == known) return type;
  }
  return std::nullopt;
}

std::string shortest_text(double value, dtype type) {
  if (std::isnan(value)) return "nan";
  if (type == dtype::f64) return fmt::format("{}", value);
  const auto narrow = static_cast<float>(value);
  // fmt's versions disagree on whether these need an exponent.
  const bool is_large = std::abs(narrow) >= 1e7F && std::isfinite(narrow);
  if (!is_large) return fmt::format("{}", narrow);
  char buffer[32];
  char* end = std::to_chars(buffer, std::end(buffer), narrow, std::chars_format::scientific).ptr;
  double written = 0;
  std::from_chars(buffer, end, written);
  // Padded with zeros, the shortest digits of 2^27 would read as the whole number 134217730.
  if (written == narrow && std::abs(written) < 1e16) return fmt::format("{:.0f}", written);
  return {buffer, end};
}

std::string hex_text(double value) {
  if (!std::isfinite(value)) return shortest_text(value, dtype::f64);
  const char* sign = std::signbit(value) ? "-" : "";
  if (value == 0) return fmt::format("{}0x0p+0", sign);
  int exponent = 0;
  const std::uint64_t fraction =
      bits_of(std::frexp(value, &exponent)) & (format_of(dtype::f64).implicit_bit() - 1);
  std::string digits = fmt::format("{:013x}", fraction);
  digits.erase(digits.find_last_not_of('0') + 1);
  return fmt::format("{}0x1{}{}p{:+}", sign, digits.empty() ? "" : ".", digits, exponent - 1);
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::string plain(text);
  std::erase(plain, '_');
  if (const std::size_t caret = plain.find('^'); caret != std::string::npos) {
    return times_power(1, parse_digits(plain.substr(0, caret)),
                       parse_digits(plain.substr(caret + 1)));
  }
  const std::size_t e = plain.find_first_of("eE");
  if (e == std::string::npos) return parse_digits(plain);
  const auto exponent = parse_digits(plain.substr(e + (plain[e + 1] == '+' ? 2 : 1)));
  plain.resize(e);
  std::uint64_t decimals = 0;
  if (const std::size_t point = plain.find('.'); point != std::string::npos) {
    plain.erase(plain.find_last_not_of('0') + 1);
    plain.erase(point, 1);
    decimals = plain.size() - point;
  }
  if (!exponent || *exponent < decimals) return std::nullopt;
  return times_power(parse_digits(plain), 10, *exponent - decimals);
}

}  // namespace sumscope
