#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/binary/attribute.hpp"

namespace sumscope::io {

void spell_number(std::string& out, std::string_view type, std::string_view bytes,
                  bool big_endian) {
  std::string high_first(bytes);
  if (!big_endian) std::ranges::reverse(high_first);
  std::uint64_t bits = type.starts_with('i') && (high_first[0] & 0x80) != 0 ? ~std::uint64_t{0} : 0;
  for (const char byte : high_first) bits = bits << 8 | static_cast<unsigned char>(byte);
  const auto narrow = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const auto wide = std::bit_cast<double>(bits);
  const auto end = std::back_inserter(out);
  if (type.starts_with('i')) {
    fmt::format_to(end, "{}", static_cast<std::int64_t>(bits));
  } else if (type.starts_with('u') || type == "bool") {
    fmt::format_to(end, "{}", bits);
  } else if (type == "f32" && !std::isnan(narrow)) {
    fmt::format_to(end, "{}", narrow);
  } else if (type == "f64" && !std::isnan(wide)) {
    fmt::format_to(end, "{}", wide);
  } else {
    out += type == "f32" || type == "f64" ? "nan:0x" : "0x";
    for (const char byte : high_first) {
      fmt::format_to(end, "{:02x}", static_cast<unsigned char>(byte));
    }
  }
}

void spell_string(std::string& out, std::string_view bytes) {
  out += '\'';
  for (const char c : bytes.substr(0, bytes.find_last_not_of('\0') + 1)) {
    if (c == '\'' || c == '\\') out += '\\';
    out += c;
  }
  out += '\'';
}

}  // namespace sumscope::io
