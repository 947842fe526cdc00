#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sumscope::io {

/// The part of Python's literal syntax that .npy headers use. Nothing is evaluated.
struct python_literal {
  enum class kind : std::uint8_t { none, boolean, integer, string, tuple, list, dictionary };

  kind is = kind::none;
  std::uint64_t number = 0;                ///< of a boolean or an integer, which is never negative
  std::string text = {};                   ///< in UTF-8
  std::vector<python_literal> items = {};  ///< a dictionary's keys and values alternate

  bool is_sequence() const { return is == kind::tuple || is == kind::list; }
  /// The value of a dictionary's key, or null.
  const python_literal* find(std::string_view key) const;
};

/// Empty if `source`, which is UTF-8, is malformed. Throws `error`, starting with
/// `label`, if it is nested too deeply.
std::optional<python_literal> parse_python_literal(std::string_view source, std::string_view label);

}  // namespace sumscope::io
