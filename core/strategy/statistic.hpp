// What is built from sums: a variance, a standard deviation or a dot product.
#pragma once

#include <cstdint>
#include <string_view>

#include "number/long_accumulator.hpp"
#include "number/values.hpp"

namespace sumscope {

struct statistic {
  enum class kind : std::uint8_t { none, var, std, dot };

  kind what = kind::none;
  std::uint64_t ddof = 0;  ///< a variance divides by n − ddof

  /// False for a plain sum or mean.
  explicit operator bool() const { return what != kind::none; }
  bool is_dot() const { return what == kind::dot; }
  bool is_std() const { return what == kind::std; }
  /// A variance or a standard deviation.
  bool is_spread() const { return what == kind::var || what == kind::std; }
};

/// As `--op` spells it.
std::string_view op_name(operation op, statistic stat);
/// In words: `sum`, `standard deviation`.
std::string_view op_title(operation op, statistic stat);

/// Throws `error` for a dot product whose factors differ in type or count.
void check_operands(statistic stat, values x, values with);

}  // namespace sumscope
