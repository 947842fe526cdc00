#include "io/text/unicode.hpp"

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
    append_utf8(utf8, boost::locale::utf::is_valid_codepoint(code) ? code : replacement);
  }
  return at;
}

char32_t take_character(std::string_view& text) {
  if (const utf8_character c = first_character(text); c.bytes != 0) {
    text.remove_prefix(c.bytes);
    return c.code;
  }
  const auto lead = static_cast<unsigned char>(text[0]);
  text.remove_prefix(1);
  return lead < 0xa0 ? windows_1252[lead - 0x80] : lead;
}

std::string to_utf8(std::string_view text) {
  std::string utf8;
  while (!text.empty()) append_utf8(utf8, take_character(text));
  return utf8;
}

}  // namespace sumscope::io::text
