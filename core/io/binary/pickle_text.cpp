#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/encoding.hpp"
#include "io/binary/pickle.hpp"

namespace sumscope::io {
namespace {

using kind = pickled::kind;

/// Protocol 2 has no bytes, and writes each as the character of that number.
std::optional<std::string> latin1_bytes(const pickled& object) {
  if (object.is == kind::bytes) return std::string(object.text);
  if (object.function() != "_codecs.encode" || object.arguments->items.empty()) return std::nullopt;
  const pickled& text = *object.arguments->items[0];
  return text.escaped ? std::nullopt : transcode(text.text, "UTF-8", "LATIN1");
}

/// Among other items, a quotation mark must not pass for the end of its string.
std::string in_quotes(std::string_view text, bool among_others) {
  std::string out = "'";
  for (const char c : text) {
    if (among_others && (c == '\'' || c == '\\')) out += '\\';
    out += c;
  }
  return out + '\'';
}

std::optional<std::string> scalar_text(const pickled& object, bool among_others) {
  switch (object.is) {
    case kind::word:
    case kind::global: return std::string(object.text);
    case kind::integer: return std::to_string(object.number);
    case kind::string: return in_quotes(object.text, among_others);
    case kind::real: {
      const std::string text = fmt::format("{}", std::bit_cast<double>(object.number));
      return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
    }
    default: {
      const std::optional<std::string> bytes = bytes_in(object);
      return bytes ? std::optional('b' + in_quotes(*bytes, among_others)) : std::nullopt;
    }
  }
}

std::optional<std::string> joined(const pickled& holder, std::string open, char close,
                                  allowance& room) {
  std::vector<std::string> texts;
  for (const pickled* item : holder.items) {
    std::optional<std::string> text = close == '}' && item->is == kind::list
                                          ? joined(*item, "[", ']', room)
                                          : scalar_text(*item, true);
    if (!text) return std::nullopt;
    room.spend(16 + text->size());
    texts.push_back(std::move(*text));
  }
  if (close == '}') std::ranges::sort(texts);
  for (const std::string& text : texts) open.append(&text == texts.data() ? "" : ", ").append(text);
  return open + close;
}

}  // namespace

bool calls_builtin(const pickled& object, std::string_view name) {
  std::string_view function = object.function();
  if (!function.starts_with("builtins.") && !function.starts_with("__builtin__.")) return false;
  function.remove_prefix(function.find('.') + 1);
  return function == name;
}

std::vector<std::uint64_t> lengths_in(const pickled& list, std::string_view context) {
  const bool is_size = list.function() == "torch.Size" && list.arguments->items.size() == 1;
  const pickled& plain = is_size ? *list.arguments->items[0] : list;
  if (plain.is != kind::list) throw error(fmt::format("{}: a shape is not a tuple", context));
  limits::dimensions.check(plain.items.size(), context);
  std::vector<std::uint64_t> numbers;
  for (const pickled* item : plain.items) {
    if (!is_count(*item))
      throw error(fmt::format("{}: a shape or stride is not a whole number", context));
    numbers.push_back(static_cast<std::uint64_t>(item->number));
  }
  return numbers;
}

bool is_bytes(const pickled& object) {
  return object.is == kind::bytes || object.function() == "_codecs.encode" ||
         calls_builtin(object, "bytes") || calls_builtin(object, "bytearray");
}

std::optional<std::string> bytes_in(const pickled& object) {
  if (!calls_builtin(object, "bytes") && !calls_builtin(object, "bytearray")) {
    return latin1_bytes(object);
  }
  return object.arguments->items.empty() ? "" : latin1_bytes(*object.arguments->items[0]);
}

std::optional<std::string> plain_text(const pickled& object, allowance& room) {
  if (std::optional<std::string> text = scalar_text(object, false)) return text;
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
