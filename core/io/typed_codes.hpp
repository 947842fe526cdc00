// The codes of --missing, as they are typed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sumscope::io {

/// A number in a form that is the same however it was written.
struct typed_number {
  enum class kind : std::uint8_t { finite, infinite, nan };

  kind form = kind::finite;
  bool negative = false;  ///< never for zero or NaN
  std::string digits;     ///< with no zero at either end, and so none for zero
  std::int64_t tens = 0;  ///< the power of ten that multiplies them

  /// Takes a sign and then `nan`, `inf`, `infinity`, or digits with `mark` and an exponent.
  static std::optional<typed_number> parse(std::string_view text, char mark = '.');

  friend bool operator==(const typed_number&, const typed_number&) = default;
};

/// Finds the cells of text that stand for no value.
class typed_codes {
 public:
  explicit typed_codes(const std::vector<std::string>& spellings = {});

  bool empty() const { return words_.empty() && numbers_.empty(); }

  /// Whether `cell` is one of the words, or exactly one of the numbers: -999 is also -999.00 and
  /// -9.99e2. `mark` is the cell's decimal mark.
  bool matches(std::string_view cell, char mark = '.') const;

 private:
  std::vector<std::string> words_;
  std::vector<typed_number> numbers_;
};

}  // namespace sumscope::io
