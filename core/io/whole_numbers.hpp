#pragma once

#include <cmath>

#include "io/input.hpp"

namespace sumscope::io {

/// Watches the numbers of one array of text as they are read into f64. If they all turn out to be
/// whole, it has kept what f64 left out of the long ones.
class whole_numbers {
 public:
  /// With `declared_type` or `convert`, the user asked for floats, and this does nothing.
  explicit whole_numbers(const request& wanted)
      : whole_(wanted.declared_type.empty() && !wanted.convert),
        keep_parts_(wanted.keep_remainders) {}

  /// Takes each number in turn: its text with its sign and no thousands marks, the bits that it was
  /// read as, and its index among the values handed out.
  void add(std::string_view text, std::uint64_t bits, std::uint64_t index) {
    if (!whole_) return;
    const auto value = from_bits<double>(bits);
    // A double tells 15 digits apart, so it is whole only if they are.
    if (text.size() > 15 || !(std::abs(value) < 1e15)) return add_long(text, value, index);
    const auto integer = static_cast<std::int64_t>(value);
    // A branch, so that the next number need not wait for this comparison.
    if (static_cast<double>(integer) != value) [[unlikely]]
      whole_ = false;
    sum_ += integer;
  }

  /// `info.count` must be set.
  void finish(description& info);

 private:
  void add_long(std::string_view text, double value, std::uint64_t index);
  void add_huge(const rational& number, double value, std::uint64_t index);

  bool whole_;
  bool keep_parts_;
  int128 sum_ = 0;
  std::optional<rational> huge_sum_;
  std::uint64_t rounded_ = 0;
  remainders left_;
};

}  // namespace sumscope::io
