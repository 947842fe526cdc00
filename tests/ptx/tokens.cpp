#include "ptx/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "number/rounding.hpp"

namespace sumscope::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_letter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

std::size_t token_length(std::string_view text) {
  const char first = text[0];
  if (first == '"') return std::min(text.find('"', 1), text.size() - 1) + 1;
  if (!is_letter(first) && first != '%' && first != '.') return 1;
  const bool keeps_dots = first == '%' || is_digit(first);
  std::size_t length = 1;
  while (length < text.size()) {
    if (text.substr(length).starts_with("::")) {
      length += 2;
    } else if (is_letter(text[length]) || (keeps_dots && text[length] == '.')) {
      ++length;
    } else {
      break;
    }
  }
  return length;
}

}  // namespace

std::vector<token> tokenize(std::string_view text) {
  std::vector<token> tokens;
  unsigned line = 1;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//")) {
      length = std::min(text.find('\n'), text.size());
    } else if (text.starts_with("/*")) {
      length = std::min(text.find("*/"), text.size() - 2) + 2;
    } else if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
      length = token_length(text);
      tokens.push_back({text.substr(0, length), line});
    }
    line += static_cast<unsigned>(std::count(text.begin(), text.begin() + length, '\n'));
    text.remove_prefix(length);
  }
  tokens.push_back({{}, line});
  return tokens;
}

std::optional<value_type> type_named(std::string_view name) {
  if (name == "pred") return value_type{.bits = 1};
  constexpr std::pair<std::string_view, dtype> floats[] = {
      {"f16", dtype::f16}, {"bf16", dtype::bf16}, {"f32", dtype::f32},
      {"f64", dtype::f64}, {"f16x2", dtype::f16}, {"bf16x2", dtype::bf16}};
  for (const auto& [spelling, format] : floats) {
    if (name != spelling) continue;
    const bool pair = name.ends_with("x2");
    const auto bits = static_cast<unsigned>(pair ? 32 : 8 * size_of(format));
    return value_type{.bits = bits, .is_float = true, .is_pair = pair, .format = format};
  }
  if (name.find_first_of("bus") != 0) return std::nullopt;
  for (const unsigned bits : {8U, 16U, 32U, 64U}) {
    if (name.substr(1) == std::to_string(bits)) {
      return value_type{.bits = bits, .is_signed = name[0] == 's'};
    }
  }
  return std::nullopt;
}

std::optional<space> space_named(std::string_view name) {
  if (name == "global") return space::global;
  if (name == "const") return space::constant;
  if (name == "shared" || name == "shared::cta") return space::shared;
  if (name == "local") return space::local;
  if (name == "param" || name == "param::entry" || name == "param::func") return space::param;
  return std::nullopt;
}

std::string_view cursor::next() {
  if (peek().empty()) unexpected();
  return at_++->text;
}

bool cursor::take(std::string_view text) {
  if (peek() != text) return false;
  ++at_;
  return true;
}

void cursor::expect(std::string_view text) {
  if (!take(text)) unexpected();
}

void cursor::skip_past(std::string_view text) {
  while (!take(text)) next();
}

void cursor::skip_line() {
  const unsigned line = at_->line;
  while (at_->line == line && !peek().empty()) ++at_;
}

void cursor::skip_braces() {
  for (int depth = 1; depth > 0;) {
    const std::string_view text = next();
    if (text == "{") ++depth;
    if (text == "}") --depth;
  }
}

bool cursor::at_number() const { return peek() == "-" || (!peek().empty() && is_digit(peek()[0])); }

word cursor::number(dtype real) {
  const bool negative = take("-");
  if (!at_number()) unexpected();
  const std::string text(next());
  const word sign = negative ? format_of(real).sign_bit() : 0;
  const int prefix = text.size() > 2 && text[0] == '0' ? std::tolower(text[1]) : 0;
  if (prefix == 'f' || prefix == 'd') {
    const word bits = std::strtoull(text.c_str() + 2, nullptr, 16);
    const dtype written = prefix == 'f' ? dtype::f32 : dtype::f64;
    return sign ^ (written == real ? bits : to_bits(to_double(bits, written), real));
  }
  if (text.find('.') != std::string::npos) return sign ^ to_bits(std::stod(text), real);
  const word value = prefix == 'b' ? std::strtoull(text.c_str() + 2, nullptr, 2)
                                   : std::strtoull(text.c_str(), nullptr, 0);
  return negative ? -value : value;
}

void cursor::unexpected() const {
  throw fault(fmt::format("unexpected '{}' on PTX line {}", peek(), at_->line));
}

declaration read_declaration(cursor& at) {
  declaration result{};
  while (at.peek().starts_with('.')) {
    const std::string_view name = at.peek().substr(1);
    if (at.take(".align")) {
      result.alignment = at.number();
    } else if (at.take(".ptr")) {
      // What follows describes the memory pointed at, not the parameter.
      while (at.peek().starts_with('.') || at.at_number()) at.next();
    } else if (const auto where = space_named(name)) {
      result.where = *where;
      at.next();
    } else if (const auto type = type_named(name)) {
      result.type = *type;
      at.next();
    } else {
      at.unexpected();
    }
  }
  result.origin = at.position();
  at.next();
  result.size = result.type.bits / 8;
  if (result.alignment == 0) result.alignment = result.size;
  while (at.take("[")) {
    result.size *= at.at_number() ? at.number() : 0;
    at.expect("]");
  }
  if (at.take("=")) result.initializer = at;
  return result;
}

}  // namespace sumscope::ptx
