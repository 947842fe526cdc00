#include "io/binary/python_literal.hpp"

#include <algorithm>
#include <charconv>

#include "base/utf8.hpp"
#include "io/limits.hpp"

namespace sumscope::io {
namespace {

using literal = python_literal::kind;

/// Each function returns whether what it read was well formed.
class parser {
 public:
  parser(std::string_view source, std::string_view label) : rest_(source), label_(label) {}

  bool value(python_literal& out, std::uint64_t depth) {
    if (take("(")) return items(out, literal::tuple, ")", depth);
    if (take("[")) return items(out, literal::list, "]", depth);
    if (take("{")) return items(out, literal::dictionary, "}", depth);
    if (take("None")) return true;
    if (const bool truth = take("True"); truth || take("False")) {
      out = {literal::boolean, truth ? 1U : 0U};
      return true;
    }
    // Python 2 wrote u'name' and 3L.
    if (take("'") || take("u'")) return string(out, '\'');
    if (take("\"") || take("u\"")) return string(out, '"');
    out.is = literal::integer;
    const auto [stop, status] = std::from_chars(rest_.begin(), rest_.end(), out.number);
    rest_.remove_prefix(static_cast<std::size_t>(stop - rest_.begin()));
    take("L");
    return status == std::errc{};
  }

  bool at_end() { return take("") && rest_.empty(); }

 private:
  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool items(python_literal& out, literal is, std::string_view close, std::uint64_t depth) {
    limits::header_depth.check(depth + 1, label_);
    out.is = is;
    while (!take(close)) {
      if (!value(out.items.emplace_back(), depth + 1)) return false;
      if (is == literal::dictionary && !(take(":") && value(out.items.emplace_back(), depth + 1))) {
        return false;
      }
      if (!take(",")) return take(close);
    }
    return true;
  }

  char next() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  bool string(python_literal& out, char quote) {
    out.is = literal::string;
    while (!rest_.empty()) {
      const char c = next();
      if (c == quote) return true;
      if (c == '\\') {
        if (rest_.empty() || !escape(out.text)) return false;
      } else {
        out.text += c;
      }
    }
    return false;
  }

  /// The escapes that repr writes.
  bool escape(std::string& text) {
    const char c = next();
    const std::size_t digits = c == 'x' ? 2 : c == 'u' ? 4 : c == 'U' ? 8 : 0;
    if (digits == 0) {
      text += c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c;
      return std::string_view("ntr\\'\"").find(c) != std::string_view::npos;
    }
    std::uint32_t code = 0;
    if (rest_.size() < digits) return false;
    const char* end = rest_.begin() + digits;
    if (std::from_chars(rest_.begin(), end, code, 16).ptr != end || code > 0x10ffff) return false;
    rest_.remove_prefix(digits);
    append_utf8(text, code);
    return true;
  }

  std::string_view rest_;
  std::string_view label_;
};

}  // namespace

const python_literal* python_literal::find(std::string_view key) const {
  if (is != literal::dictionary) return nullptr;
  // As in Python, the last of a repeated key counts.
  for (std::size_t i = items.size(); i != 0; i -= 2) {
    if (items[i - 2].is == literal::string && items[i - 2].text == key) return &items[i - 1];
  }
  return nullptr;
}

std::optional<python_literal> parse_python_literal(std::string_view source,
                                                   std::string_view label) {
  parser reader(source, label);
  python_literal result;
  if (!reader.value(result, 0) || !reader.at_end()) return std::nullopt;
  return result;
}

}  // namespace sumscope::io
