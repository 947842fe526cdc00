// Splits PTX text into tokens, and reads the declarations that modules and functions share.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ptx/program.hpp"

namespace sumscope::ptx {

struct token {
  std::string_view text;
  unsigned line;
};

/// A dot starts a new token, except in `%tid.x` and numbers. The last token is empty.
std::vector<token> tokenize(std::string_view text);

/// `name` has no dot: "u32", "bf16x2".
std::optional<value_type> type_named(std::string_view name);

class cursor {
 public:
  explicit cursor(const token* start = nullptr) : at_(start) {}

  const token* position() const { return at_; }
  std::string_view peek() const { return at_->text; }
  std::string_view next();
  bool take(std::string_view text);
  void expect(std::string_view text);
  void skip_past(std::string_view text);
  void skip_line();
  /// Skips to the end of the group whose opening brace was just taken.
  void skip_braces();
  bool at_number() const;
  /// An integer, or a floating-point literal as the bits of a `real`.
  word number(dtype real = dtype::f32);
  [[noreturn]] void unexpected() const;

 private:
  const token* at_;
};

struct declaration {
  const token* origin;  ///< the name: identifies the variable in every inlined copy of its function
  space where;
  value_type type;
  std::size_t alignment;
  std::size_t size;  ///< zero for `name[]`
  std::optional<cursor> initializer;
};

std::optional<space> space_named(std::string_view name);

/// Reads `.shared .align 4 .b8 name[128]` and the like, up to any `=`.
declaration read_declaration(cursor& at);

}  // namespace sumscope::ptx
