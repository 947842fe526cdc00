// The table of operations. A row says which terms go into a result and what is done with their sum.
// Its truth, its exact kernel, its bound, its code and its diagnosis all follow from that.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "number/long_accumulator.hpp"
#include "number/values.hpp"

namespace sumscope {

enum class term_rule : std::uint8_t {
  values,
  products,    ///< of the two operands, or of the only one with itself
  deviations,  ///< from the mean, squared; their sum is divided by n − ddof
};

struct operation_info {
  std::string_view name;
  std::string_view title;  ///< in a sentence
  term_rule terms = term_rule::values;
  unsigned operands = 1;
  ending end = ending::sum;  ///< a mean is for `values` only
  bool root = false;         ///< for terms that cannot be negative
  /// What code that is written with a sum computes, where a library has a function of its own.
  std::string_view formula = {};
};

/// The sum and the mean come first, in the order of `ending`.
std::span<const operation_info> all_operations();

/// A row of the table with its parameter.
class operation {
 public:
  operation(ending end = ending::sum) : info_(&all_operations()[static_cast<std::size_t>(end)]) {}
  operation(const operation_info& info, std::uint64_t ddof = 0) : info_(&info), ddof_(ddof) {}
  static std::optional<operation> parse(std::string_view name);

  const operation_info& info() const { return *info_; }
  std::string_view name() const { return info_->name; }
  std::string_view title() const { return info_->title; }
  ending end() const { return info_->end; }
  std::uint64_t ddof() const { return ddof_; }

  /// Whether its terms must be computed, so that it is more than one order of additions.
  bool is_statistic() const { return info_->terms != term_rule::values; }
  bool is_centred() const { return info_->terms == term_rule::deviations; }
  bool takes_two() const { return info_->operands == 2; }
  bool takes_root() const { return info_->root; }
  /// Whether the sum of its terms is only a step, and stays in the accumulator's type.
  bool rounds_again() const { return is_centred() || takes_root(); }
  /// Whether integers give an integer.
  bool keeps_integers() const { return end() == ending::sum && !rounds_again(); }

  /// For one that `rounds_again`. Where it is 0, the result is NaN.
  std::uint64_t divisor(std::uint64_t count) const {
    return !is_centred() ? 1 : count > ddof_ ? count - ddof_ : 0;
  }
  /// What a statistic multiplies `x` by.
  values factor(values x, values with) const { return takes_two() ? with : x; }

  /// Throws `error` for two operands that differ in type or count.
  void check_operands(values x, values with) const;

  friend bool operator==(const operation&, const operation&) = default;

 private:
  const operation_info* info_;
  std::uint64_t ddof_ = 0;
};

/// The names of those with a trait, or of all: `var or std`.
std::string operation_names(bool (operation::*trait)() const = nullptr,
                            std::string_view last = "or");

}  // namespace sumscope
