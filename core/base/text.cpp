#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/utf8.hpp"

namespace sumscope {
namespace {

bool moves_the_cursor(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const utf8_character c = first_character(text);
    if (c.bytes != 0 && !moves_the_cursor(c.code)) {
      safe += text.substr(0, c.bytes);
    } else if (c.code == '\n' || c.code == '\t' || c.code == '\r') {
      safe += c.code == '\n' ? "\\n" : c.code == '\t' ? "\\t" : "\\r";
    } else if (c.bytes <= 1) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else {
      safe += fmt::format("\\u{:04x}", static_cast<unsigned>(c.code));
    }
    text.remove_prefix(std::max<std::size_t>(c.bytes, 1));
  }
  return safe;
}

std::string quote(std::string_view text) {
  std::size_t keep = std::min<std::size_t>(text.size(), 200);
  while (keep > 0 && keep < text.size() && (text[keep] & 0xc0) == 0x80) --keep;
  return fmt::format("'{}{}'", printable(text.substr(0, keep)), keep < text.size() ? "..." : "");
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::vector<setting> parse_settings(std::string_view text, std::string_view context) {
  std::vector<setting> settings;
  std::set<std::string_view> keys;
  for (const std::string_view piece : split(text, ',')) {
    const std::size_t equals = piece.find('=');
    if (equals == std::string_view::npos) {
      throw error(fmt::format("{}: expected key=value, not {}", context, quote(piece)));
    }
    const setting next{trim(piece.substr(0, equals)), trim(piece.substr(equals + 1))};
    if (!keys.insert(next.key).second) {
      throw error(fmt::format("{}: {} is given twice", context, quote(next.key)));
    }
    settings.push_back(next);
  }
  return settings;
}

std::string some_of(std::vector<std::string> items, std::size_t most, std::string_view noun) {
  if (items.size() > most) {
    items[most - 1] = fmt::format("{} {}", items.size() - most + 1, noun);
    items.resize(most);
  }
  return join_words(items, "and");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string join_words(const std::vector<std::string>& items, std::string_view last) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i != 0) text += i + 1 == items.size() ? fmt::format(" {} ", last) : ", ";
    text += items[i];
  }
  return text;
}

}  // namespace sumscope
