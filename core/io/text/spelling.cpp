#include "io/text/spelling.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/text/cells.hpp"

namespace sumscope::io::text {
namespace {

constexpr std::string_view digit_characters = "0123456789";

bool among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::string_view take_all(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(run.size());
  return run;
}

/// Replaces the typographic, full-width, Arabic and Devanagari forms of what numbers are made of.
std::string simplified(std::string_view text) {
  if (std::ranges::none_of(text, [](char c) { return (c & 0x80) != 0; })) return std::string(text);
  std::string simple;
  while (!text.empty()) {
    auto [c, bytes] = first_character(text);
    text.remove_prefix(std::max<std::size_t>(bytes, 1));
    if (is_box_character(c)) continue;
    if (c == 0xfeff || (c >= 0x200b && c <= 0x200f) || (c >= 0x202a && c <= 0x202e)) continue;
    if (c >= 0xff01 && c <= 0xff5e) c -= 0xfee0;
    if (c == 0x2212 || (c >= 0x2010 && c <= 0x2014)) c = '-';
    if (c == 0xa0 || c == 0x202f || c == 0x3000 || (c >= 0x2002 && c <= 0x200a)) c = ' ';
    if (c == 0x2019) c = '\'';
    if (c == 0x66b) c = '.';
    for (const char32_t zero : {U'\u0660', U'\u06f0', U'\u0966'}) {
      if (c >= zero && c <= zero + 9) c = '0' + (c - zero);
    }
    append_utf8(simple, c);
  }
  return simple;
}

/// Whether `text` could be part of a name in a program, and so holds no separator.
bool is_identifier(std::string_view text) {
  return std::ranges::all_of(
      text, [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.'; });
}

/// Removes single quotes, and what NumPy and PyTorch print around a scalar.
std::string_view unwrapped(std::string_view text) {
  if (text.size() > 2 && text.front() == '\'' && text.back() == '\'') {
    return text.substr(1, text.size() - 2);
  }
  const std::size_t open = text.find('(');
  if (open == npos || !text.ends_with(')')) return text;
  const bool scalar =
      text.starts_with("np.float") || text.starts_with("np.int") || text.starts_with("tensor(");
  return scalar && is_identifier(text.substr(0, open))
             ? text.substr(open + 1, text.size() - open - 2)
             : text;
}

bool is_marker(std::string_view text, std::string_view lower) {
  constexpr std::string_view markers[] = {"na",   "n/a", "n.a.",    "<na>", "nat",      "null",
                                          "none", "nil", "missing", "\\n",  "undefined"};
  if (text == "Na") return false;  // sodium
  // A lone star follows MATLAB's scale factor.
  return among(lower, markers) || is_spreadsheet_error(text) ||
         (text != "*" && text.find_first_not_of("-.*?#_/,;:|\x1a") == npos);
}

/// A value with its spread, a list with spaces in it, or a complex number.
bool is_several(std::string_view text) {
  if (text.find("\u00b1") != npos || text.find("+/-") != npos || text.find("\\pm") != npos) {
    return !is_letter(text[0]) || text.starts_with("\u00b1");
  }
  if (!opens_like_number(text)) return false;
  take_all(text, "+-($");
  take_all(text, "0123456789.,%");
  const bool complex = (text.ends_with('j') || text.ends_with("j)") || text.ends_with('i'));
  return has_digit(text) && (complex || text.find_first_of(" ([+") == 0) &&
         text.find_first_not_of("0123456789.,%+-eE ()[]ij") == npos;
}

/// The length of an exponent such as `e-5` at the start of `text`, or 0.
std::size_t exponent_length(std::string_view text, std::string_view letters) {
  if (text.size() < 2 || letters.find(text[0]) == npos) return 0;
  const std::size_t first = text[1] == '+' || text[1] == '-' ? 2 : 1;
  const std::size_t last = std::min(text.find_first_not_of(digit_characters, first), text.size());
  return last == first ? 0 : last;
}

/// Whether `lower` is `start` as Microsoft's C library padded it: 1.#INF00, 1.#QNAN0e+000.
bool is_padded(std::string_view lower, std::string_view start) {
  if (!take(lower, start)) return false;
  take_all(lower, "0");
  return exponent_length(lower, "e") == lower.size();
}

std::optional<notation> special_value(std::string_view lower) {
  constexpr std::string_view infinities[] = {"inf", "infinity", "\u221e", ".inf"};
  constexpr std::string_view nans[] = {"nan", "qnan", "snan", "nanq", "nans", ".nan"};
  if (among(lower, infinities) || is_padded(lower, "1.#inf")) return notation::infinity;
  const bool has_payload = lower.starts_with("nan(") && lower.ends_with(')') &&
                           is_identifier(lower.substr(4, lower.size() - 5));
  if (among(lower, nans) || has_payload || is_padded(lower, "1.#qnan") ||
      is_padded(lower, "1.#snan") || is_padded(lower, "1.#ind")) {
    return notation::nan;
  }
  return std::nullopt;
}

bool is_hex_body(std::string_view text) {
  constexpr std::string_view hex_digits = "0123456789abcdef";
  std::size_t count = take_all(text, hex_digits).size();
  if (take(text, ".")) count += take_all(text, hex_digits).size();
  return count != 0 && exponent_length(text, "p") == text.size();
}

std::string_view take_currency(std::string_view& text) {
  for (const std::string_view sign : {"$", "\u20ac", "\u00a3", "\u00a5", "\u20b9", "\u20a9", "R$",
                                      "US$", "USD ", "EUR ", "CHF "}) {
    if (!take(text, sign)) continue;
    text = trimmed(text);
    return trimmed(sign);
  }
  return {};
}

bool is_unit(std::string_view text) {
  // The ends of dates, times, ordinals, complex numbers and numbers that were cut short.
  constexpr std::string_view others[] = {"e",   "d",   "x",   "i",   "j",   "am",  "pm",  "st",
                                         "nd",  "rd",  "th",  "jan", "feb", "mar", "apr", "may",
                                         "jun", "jul", "aug", "sep", "oct", "nov", "dec"};
  return text.size() <= 8 && !text.starts_with('/') && !among(lower_case(text), others) &&
         std::ranges::all_of(
             text, [](char c) { return is_letter(c) || c == '%' || c == '$' || c == '/'; });
}

bool take_sign(std::string_view& text, spelling& found) {
  if (take(text, "+")) return true;
  if (!take(text, "-")) return false;
  found.negative = true;
  return true;
}

bool read_decimal(std::string_view text, spelling& found) {
  const bool brackets = text.starts_with('(') && text.ends_with(')');
  if (brackets) text = trimmed(text.substr(1, text.size() - 2));
  bool has_sign = take_sign(text, found);
  found.unit = take_currency(text);
  if (!has_sign) has_sign = take_sign(text, found);

  std::string_view mantissa = text.substr(0, text.find_first_not_of("0123456789.,' _"));
  mantissa = mantissa.substr(0, mantissa.find_last_not_of(' ') + 1);
  text.remove_prefix(mantissa.size());
  found.body = mantissa;
  const std::size_t exponent = exponent_length(text, "eEdD");
  if (exponent != 0) (found.body += 'e') += text.substr(1, exponent - 1);
  text = trimmed(text.substr(exponent));

  const bool trailing_minus = !brackets && text == "-";
  if (brackets || trailing_minus) {
    if (has_sign) return false;
    found.negative = found.accounting = true;
  }
  if (!trailing_minus && !text.empty()) {
    if (!found.unit.empty() || !is_unit(text)) return false;
    found.unit = text;
  }
  found.with_point = without_marks(found.body, {'.'}).has_value();
  found.with_comma = without_marks(found.body, {','}).has_value();
  return found.with_point || found.with_comma;
}

bool is_grouped(std::string_view whole, char mark) {
  std::size_t at = whole.find(mark);
  const std::size_t first = at;
  if (first == 0 || first > 3 || whole[0] == '0') return false;
  std::size_t middle = 0;
  for (std::size_t next = whole.find(mark, at + 1); next != npos; next = whole.find(mark, at + 1)) {
    const std::size_t length = next - at - 1;
    const bool indian = length == 2 && mark == ',' && first <= 2;
    if ((length != 3 && !indian) || (middle != 0 && length != middle)) return false;
    middle = length;
    at = next;
  }
  return whole.size() - at == 4;
}

}  // namespace

bool opens_like_number(std::string_view cell) {
  const std::size_t first = cell.find_first_not_of("+-.($");
  return first != npos && is_digit(cell[first]);
}

bool is_ellipsis(std::string_view cell) {
  return cell == "..." || cell == "\u2026" || cell == "\u22ee";
}

spelling spell(std::string_view cell, const options& chosen) {
  const std::string simple = simplified(cell);
  const std::string_view text = unwrapped(trimmed(simple));
  const std::string lower = lower_case(text);

  spelling found;
  std::string_view magnitude = lower;
  take_sign(magnitude, found);
  const std::optional<notation> special = special_value(magnitude);
  if (chosen.codes.matches(cell) || (!special && !is_ellipsis(text) && is_marker(text, lower))) {
    found.kind = content::missing;
  } else if (special || (take(magnitude, "0x") && is_hex_body(magnitude))) {
    found.kind = content::number;
    found.form = special.value_or(notation::hex);
    found.body = magnitude;
  } else if (has_digit(text) && read_decimal(text, found)) {
    found.kind = content::number;
  } else if (is_ellipsis(text) || is_several(text)) {
    found.kind = content::several;
  }
  return found;
}

std::optional<plain_decimal> without_marks(std::string_view body, marks used) {
  const std::string_view mantissa = body.substr(0, body.find('e'));
  const std::size_t point = mantissa.find(used.decimal);
  const std::string_view whole = mantissa.substr(0, point);
  const std::string_view fraction = point == npos ? "" : mantissa.substr(point + 1);
  if (!std::ranges::all_of(fraction, is_digit) || (whole.empty() && fraction.empty())) return {};
  // "1." is how NumPy prints, but "1," is a number and a separator.
  if (point != npos && fraction.empty() && used.decimal == ',') return {};

  plain_decimal plain;
  for (const char c : whole) {
    if (is_digit(c)) {
      plain.text += c;
    } else if (plain.thousands == 0 || plain.thousands == c) {
      plain.thousands = c;
    } else {
      return {};
    }
  }
  if (plain.thousands != 0) {
    const bool allowed = used.thousands == 0 || used.thousands == plain.thousands;
    if (!allowed || mantissa.size() != body.size() || !is_grouped(whole, plain.thousands))
      return {};
  }
  if (point != npos) (plain.text += '.') += fraction;
  plain.text += body.substr(mantissa.size());
  return plain;
}

}  // namespace sumscope::io::text
