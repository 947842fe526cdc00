#pragma once

#include <string_view>
#include <unordered_map>

#include "base/rational.hpp"

namespace sumscope::io::text {

/// The exact sum of numbers as they were typed, before any rounding. Each number must be within the
/// range of f64. Both `add` functions return false if they left out digits below 1e-2000 or
/// 2^-8000, which would cost time and memory without bound.
class typed_sum {
 public:
  /// Takes an optional sign, digits with a point or comma, and an optional exponent.
  bool add_decimal(std::string_view text);
  /// Takes a hex float in lower case without its sign and `0x`.
  bool add_hex(std::string_view body, bool negative);

  rational total() const;

 private:
  /// Integer sums by exponent. A term is below 2^64, so 2^63 of them fit.
  struct bins {
    std::unordered_map<int, int128> sums;
    std::pair<const int, int128>* latest = nullptr;

    void add(std::uint64_t term, bool negative, std::int64_t exponent);
  };

  static bool add_in_pieces(std::string_view text, bool negative, bool hex, bins& to);

  bins decimal_;
  bins binary_;
};

}  // namespace sumscope::io::text
