#pragma once

#include <boost/locale/utf.hpp>
#include <iterator>
#include <string>
#include <string_view>

namespace sumscope {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

struct utf8_character {
  char32_t code = 0;
  std::size_t bytes = 0;  ///< 0 where the text does not start with well-formed UTF-8
};

inline utf8_character first_character(std::string_view text) {
  const char* at = text.begin();
  const char32_t code = boost::locale::utf::utf_traits<char>::decode(at, text.end());
  if (!boost::locale::utf::is_valid_codepoint(code)) return {};
  return {code, static_cast<std::size_t>(at - text.begin())};
}

inline void append_utf8(std::string& text, char32_t code) {
  boost::locale::utf::utf_traits<char>::encode(code, std::back_inserter(text));
}

}  // namespace sumscope
