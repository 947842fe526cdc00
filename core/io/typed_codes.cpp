#include "io/typed_codes.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sumscope::io {
namespace {

/// Removes a leading sign, and says whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

bool spells(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {}, [](char c) { return c | 0x20; });
}

}  // namespace

std::optional<typed_number> typed_number::parse(std::string_view text, char mark) {
  typed_number number;
  const bool negative = take_sign(text);
  if (spells(text, "nan")) return typed_number{kind::nan, false, {}};
  if (spells(text, "inf") || spells(text, "infinity")) {
    return typed_number{kind::infinite, negative, {}};
  }
  bool any = false;
  bool fraction = false;
  for (; !text.empty() && (text[0] | 0x20) != 'e'; text.remove_prefix(1)) {
    if (text[0] == mark && !fraction) {
      fraction = true;
      continue;
    }
    if (!is_digit(text[0])) return std::nullopt;
    any = true;
    if (fraction) --number.tens;
    if (text[0] != '0' || !number.digits.empty()) number.digits += text[0];
  }
  if (!any) return std::nullopt;
  if (!text.empty()) {
    text.remove_prefix(1);
    const std::int64_t sign = take_sign(text) ? -1 : 1;
    std::uint32_t exponent = 0;
    const auto [end, status] = std::from_chars(text.begin(), text.end(), exponent);
    if (status != std::errc{} || end != text.end()) return std::nullopt;
    number.tens += sign * exponent;
  }
  if (number.digits.empty()) return typed_number{};
  for (; number.digits.back() == '0'; ++number.tens) number.digits.pop_back();
  number.negative = negative;
  return number;
}

typed_codes::typed_codes(const std::vector<std::string>& spellings) {
  for (const std::string& spelling : spellings) {
    if (std::optional<typed_number> number = typed_number::parse(spelling)) {
      numbers_.push_back(std::move(*number));
    } else if (spelling.find_first_not_of("0123456789+-., ") == npos &&
               std::ranges::any_of(spelling, is_digit) && spelling.find_first_of(", ") != npos) {
      // As a word it would match nothing, and the codes would be summed.
      throw error("--missing " + quote(spelling) +
                  " is not one number: write a decimal point, and give --missing for each code");
    } else {
      words_.push_back(spelling);
    }
  }
}

bool typed_codes::matches(std::string_view cell, char mark) const {
  if (std::ranges::find(words_, cell) != words_.end()) return true;
  if (numbers_.empty()) return false;
  const std::optional<typed_number> number = typed_number::parse(cell, mark);
  return number && std::ranges::find(numbers_, *number) != numbers_.end();
}

}  // namespace sumscope::io
