#pragma once

#include <string_view>
#include <utility>
#include <vector>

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
    std::vector<int128> sums;
    int lowest = 0;
    /// The first terms that lie far from the others, with their exponents. Bins for all the
    /// exponents between would cost each column of a wide table a thousand times its text.
    std::vector<std::pair<int128, int>> strays;

    void add(std::uint64_t term, bool negative, int exponent);
    /// Adds bins up to `exponent`, unless the term had better be a stray.
    bool reach(int exponent);
    /// `base` is 2 or 10.
    rational total(int base) const;
  };

  static bool add_in_pieces(std::string_view text, bool negative, bool hex, bins& to);

  bins decimal_;
  bins binary_;
};

}  // namespace sumscope::io::text
