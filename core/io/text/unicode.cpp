#include "io/text/unicode.hpp"

#include <algorithm>
#include <array>

namespace sumscope::io::text {
namespace {

using namespace std::string_view_literals;

constexpr char32_t replacement = 0xfffd;

/// Windows-1252 from 0x80 to 0x9f. Its five unassigned bytes keep their own values.
constexpr std::u32string_view windows_1252 =
    U"\u20ac\x81\u201a\u0192\u201e\u2026\u2020\u2021\u02c6\u2030\u0160\u2039\u0152\x8d\u017d\x8f"
    U"\x90\u2018\u2019\u201c\u201d\u2022\u2013\u2014\u02dc\u2122\u0161\u203a\u0153\x9d\u017e\u0178";

char32_t unit_at(std::string_view bytes, std::size_t at, encoding from) {
  char32_t code = 0;
  for (std::size_t i = 0; i < from.unit; ++i) {
    const char byte = bytes[at + (from.big_endian ? i : from.unit - 1 - i)];
    code = code << 8 | static_cast<unsigned char>(byte);
  }
  return code;
}

bool is_surrogate(char32_t code) { return code >= 0xd800 && code <= 0xdfff; }

}  // namespace

encoding detect_encoding(std::string_view start) {
  if (start.starts_with("\xff\xfe\0\0"sv)) return {4, false, 4};
  if (start.starts_with("\0\0\xfe\xff"sv)) return {4, true, 4};
  if (start.starts_with("\xff\xfe")) return {2, false, 2};
  if (start.starts_with("\xfe\xff")) return {2, true, 2};
  if (start.starts_with(byte_order_mark)) return {1, false, 3};

  start = start.substr(0, 4096);
  encoding best;
  // Two fifths: UTF-32 misread as UTF-16 reaches a half, but then loses to its right reading.
  std::size_t most = start.size() * 2 / 5;
  for (const encoding wide :
       std::array<encoding, 4>{{{4, false}, {4, true}, {2, false}, {2, true}}}) {
    std::size_t ascii_bytes = 0;
    for (std::size_t at = 0; at + wide.unit <= start.size(); at += wide.unit) {
      const char32_t code = unit_at(start, at, wide);
      if (code != 0 && code < 0x80) ascii_bytes += wide.unit;
    }
    if (ascii_bytes > most) {
      best = wide;
      most = ascii_bytes;
    }
  }
  return best;
}

std::size_t transcode(std::string_view bytes, encoding from, std::string& utf8) {
  std::size_t at = 0;
  for (; at + from.unit <= bytes.size(); at += from.unit) {
    char32_t code = unit_at(bytes, at, from);
    if (from.unit == 2 && code >= 0xd800 && code < 0xdc00) {
      if (at + 4 > bytes.size()) break;
      const char32_t low = unit_at(bytes, at + 2, from);
      if (low >= 0xdc00 && low <= 0xdfff) {
        code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        at += 2;
      }
    }
    append_utf8(utf8, is_surrogate(code) || code > 0x10ffff ? replacement : code);
  }
  return at;
}

char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead >= 0xc2 && lead <= 0xf4 && text.size() >= bytes) {
    const std::string_view rest = text.substr(1, bytes - 1);
    if (std::ranges::all_of(rest, [](char c) { return (c & 0xc0) == 0x80; })) {
      char32_t code = lead & (0x7fU >> bytes);
      for (const char next : rest) code = code << 6 | (static_cast<unsigned char>(next) & 0x3fU);
      text.remove_prefix(bytes);
      return is_surrogate(code) || code > 0x10ffff || code < 0x80 ? replacement : code;
    }
  }
  text.remove_prefix(1);
  return lead >= 0x80 && lead < 0xa0 ? windows_1252[lead - 0x80] : lead;
}

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xff80U >> more | code >> (6 * more));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

std::string to_utf8(std::string_view text) {
  std::string utf8;
  while (!text.empty()) append_utf8(utf8, take_character(text));
  return utf8;
}

}  // namespace sumscope::io::text
