// The table of operations. A row says which terms go into a result and what is done with their sum.
// Its truth, its exact kernel, its bound, its code and its diagnosis all follow from that.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <sumscope/statistics.hpp>

#include "number/long_accumulator.hpp"
#include "number/values.hpp"

namespace sumscope {

enum class term_rule : std::uint8_t {
  values,
  products,    ///< of the two operands, or of the only one with itself
  deviations,  ///< from the mean, squared; their sum is divided by n − ddof
};

/// Which terms of a slice go into each of its outputs.
enum class term_scope : std::uint8_t {
  slice,   ///< all, for one output
  prefix,  ///< all up to it
  window,  ///< a run of one length
  keyed,   ///< those with its key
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
  term_scope scope = term_scope::slice;  ///< a window or keys are the user's to add
  bool matrix = false;  ///< whether each slice is a row and a column of its operands
};

/// The sum and the mean come first, in the order of `ending`.
std::span<const operation_info> all_operations();

/// A row of the table with its parameters.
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

  std::uint64_t window() const { return window_; }
  bool has_keys() const { return keyed_; }
  /// For a matrix product or one of its entries, whether the first term of each is a bias.
  bool has_bias() const { return biased_; }

  // Each of these keeps the other parameters.
  void set_row(const operation_info& info) { info_ = &info; }
  void set_ddof(std::uint64_t ddof) { ddof_ = ddof; }
  void set_window(std::uint64_t length) { window_ = length; }
  void set_keyed() { keyed_ = true; }
  void set_biased() { biased_ = true; }

  term_scope scope() const {
    return keyed_ ? term_scope::keyed : window_ != 0 ? term_scope::window : info_->scope;
  }
  /// Whether a slice has one output. Otherwise it has an array of them, and no bound is given.
  bool per_slice() const { return scope() == term_scope::slice; }
  /// Whether its outputs follow the order of the data, which therefore cannot be shuffled.
  bool is_ordered() const { return scope() == term_scope::prefix || scope() == term_scope::window; }
  /// Whether its row can be had for each window or key, and as which statistic.
  bool takes_groups() const {
    return info_->scope == term_scope::slice && info_->terms != term_rule::products;
  }
  statistic as_statistic() const;
  /// The array of its outputs for `x`, with no data. A slice's outputs lie where its terms did.
  slices outputs_of(const slices& x) const;
  std::uint64_t output_count(const slices& x) const { return x.count() * outputs_of(x).length; }

  /// Whether its terms must be computed, so that it is more than one order of additions.
  bool is_statistic() const { return info_->terms != term_rule::values; }
  bool is_centred() const { return info_->terms == term_rule::deviations; }
  bool takes_two() const { return info_->operands == 2; }
  bool is_matrix() const { return info_->matrix; }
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
  std::uint64_t window_ = 0;
  bool keyed_ = false;
  bool biased_ = false;
};

/// Its name, and `rolling 10 mean` or `keyed sum` where that is not all.
std::string op_text(std::string_view name, std::uint64_t window, bool keyed);
inline std::string op_text(const operation& op) {
  return op_text(op.name(), op.window(), op.has_keys());
}

/// `prefix sums`, `windows` or `sums by key`, for a scope other than a slice.
std::string_view title_of(term_scope scope);

/// The names of those with a trait, or of all: `var or std`.
std::string operation_names(bool (operation::*trait)() const = nullptr,
                            std::string_view last = "or");

}  // namespace sumscope
