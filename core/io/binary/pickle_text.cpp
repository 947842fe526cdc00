#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "io/binary/pickle.hpp"

namespace sumscope::io {
namespace {

using kind = pickled::kind;

bool calls_builtin(const pickled& object, std::string_view name) {
  std::string_view function = object.function();
  if (!function.starts_with("builtins.") && !function.starts_with("__builtin__.")) return false;
  function.remove_prefix(function.find('.') + 1);
  return function == name;
}

/// Protocol 2 has no bytes, and writes each as the character of that number.
std::optional<std::string> latin1_bytes(const pickled& object) {
  if (object.is == kind::bytes) return std::string(object.text);
  if (object.function() != "_codecs.encode" || object.arguments->items.empty()) return std::nullopt;
  const std::string_view text = object.arguments->items[0]->text;
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool wide = (text[i] & 0x80) != 0 && i + 1 < text.size();
    bytes += wide ? static_cast<char>((text[i] & 3) << 6 | (text[i + 1] & 0x3f)) : text[i];
    i += wide ? 1 : 0;
  }
  return bytes;
}

std::optional<std::string> scalar_text(const pickled& object) {
  switch (object.is) {
    case kind::word:
    case kind::global: return std::string(object.text);
    case kind::integer: return std::to_string(object.number);
    case kind::string: return fmt::format("'{}'", object.text);
    case kind::real: {
      const std::string text = fmt::format("{}", std::bit_cast<double>(object.number));
      return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
    }
    default: {
      const std::optional<std::string> bytes = bytes_in(object);
      return bytes ? std::optional("b'" + *bytes + '\'') : std::nullopt;
    }
  }
}

std::optional<std::string> joined(const pickled& holder, std::string open, char close,
                                  allowance& room) {
  std::vector<std::string> texts;
  for (const pickled* item : holder.items) {
    std::optional<std::string> text = scalar_text(*item);
    if (!text) return std::nullopt;
    room.spend(16 + text->size());
    texts.push_back(std::move(*text));
  }
  if (close == '}') std::ranges::sort(texts);
  for (const std::string& text : texts) open.append(&text == texts.data() ? "" : ", ").append(text);
  return open + close;
}

}  // namespace

std::optional<std::string> bytes_in(const pickled& object) {
  if (!calls_builtin(object, "bytes") && !calls_builtin(object, "bytearray")) {
    return latin1_bytes(object);
  }
  return object.arguments->items.empty() ? "" : latin1_bytes(*object.arguments->items[0]);
}

std::optional<std::string> plain_text(const pickled& object, allowance& room) {
  if (std::optional<std::string> text = scalar_text(object)) return text;
  if (object.is == kind::list) return joined(object, "[", ']', room);
  if (object.is == kind::set) return joined(object, "{", '}', room);
  if (object.function().empty() || object.state != nullptr || !object.items.empty()) return {};
  const std::vector<const pickled*>& arguments = object.arguments->items;
  if (arguments.size() == 1 && arguments[0]->is == kind::list) {
    if (calls_builtin(object, "set") || calls_builtin(object, "frozenset")) {
      return joined(*arguments[0], "{", '}', room);
    }
    if (object.function() == "torch.Size") return joined(*arguments[0], "[", ']', room);
  }
  return joined(*object.arguments, std::string(object.function()) + '(', ')', room);
}

}  // namespace sumscope::io
