#pragma once

#include <array>
#include <string>
#include <vector>

#include "io/element_type.hpp"
#include "number/rounding.hpp"

namespace sumscope::io {

/// Finds the stored elements that stand for no value, before anything widens or rounds them.
///
/// A code is taken as its writer would have stored it: as the nearest value of a float type. One
/// that the type has no room for, as an integer has none for a fraction, matches nothing.
class stored_codes {
 public:
  /// `type` has 8 bits or more. Throws `error` for a spelling that is not a number.
  stored_codes(const std::vector<std::string>& spellings, const element_type& type);

  bool empty() const { return patterns_.empty() && !nans_; }

  /// Sets `absent[i]` to 1 or 0, and returns the number of ones. `in` need not be aligned.
  std::size_t find(const void* in, std::size_t count, std::uint8_t* absent) const;

 private:
  template <class Bits>
  void find_as(const std::byte* in, std::size_t count, std::uint8_t* absent) const;

  const element_type& type_;
  std::vector<uint128> patterns_;
  bool nans_ = false;  ///< whether every NaN matches, in a type that has too many to list
};

}  // namespace sumscope::io
