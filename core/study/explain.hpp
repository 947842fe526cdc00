// Which known orders print a number that the user saw, and how much that proves.
#pragma once

#include <algorithm>

#include "study/results.hpp"

namespace sumscope::study {

struct explain_question {
  /// What is set here narrows the search: strategies, conditions and types. All is simulated.
  question asked;
  /// As printed, each `V` or `NAME=V`. With one input, each value gets an explanation of its own.
  /// With several, each input has one value, and one order must print them all. With an axis the
  /// slices are the inputs, and a name is a slice's number. For an operation that is not
  /// `per_slice` a name is an output's number or key, and one order must print them all.
  std::vector<std::string> values;
  /// Tries every candidate however long the input. Otherwise the rare ones give way to a fixed
  /// amount of work.
  bool exhaustive = false;
  /// Whether the outputs of a keyed operation are named by their numbers too.
  bool by_number = false;
};

/// From the best answer to the worst.
enum class explain_verdict : std::uint8_t {
  library,         ///< a real library's order prints it
  order,           ///< only other orders or formulas do
  rounding_size,   ///< none does, but such orders err as much
  too_far,         ///< far beyond what they err, yet no bound rules it out
  different_data,  ///< beyond the bound for any order
};

std::string_view name_of(explain_verdict v);

/// A kind of program, which says more than the name of any one library that has it.
enum class explain_cause : std::uint8_t {
  plain_loop,
  accurate_sum,       ///< any that gives the correctly rounded result
  compensated_loop,   ///< as in the textbooks, with no guard against infinities
  one_pass_variance,  ///< E[x²] − E[x]²
  fused_rounding,
  narrow_split_k,  ///< parts that are stored in fewer bits than they were added in
  tf32_factors,
};

std::string_view name_of(explain_cause c);

/// The usual level of significance: a `chance` below this is taken as evidence.
inline constexpr double unlikely_chance = 0.05;

/// A library's title as a table shows it.
inline std::string label_library(const std::string& title, bool unconfirmed) {
  return unconfirmed ? title + " (unconfirmed)" : title;
}

/// One strategy with one pair of types, under each setting of the conditions that matched.
struct order_match {
  /// For the first input, the most usual setting first.
  std::vector<plan> plans;
  std::uint64_t settings_tried = 0;
  /// `NumPy before 2.3`. Empty unless it is a real library.
  std::string library;
  /// Why the model may not have that library's bits here.
  std::optional<std::string> doubt;
  /// The same with no card named, by which one library's matches are known.
  std::string family;
  /// The conditions that need no mention: the user's, and any that a card's launch ignores.
  condition_set settled;
  bool own_types = true;
  /// Whether it is an output of a library's function other than its sum, such as a last prefix.
  bool other_operation = false;

  std::string library_label() const { return label_library(library, doubt.has_value()); }
};

/// Trials of one kind, and how many of them printed the value.
struct hit_count {
  std::uint64_t trials = 0;
  std::uint64_t hits = 0;
  /// Where the trials were too few to hit: the most that their spread allows.
  std::optional<double> by_spread = {};

  bool is_most() const { return 2 * hits > trials; }
  /// With one more hit than was seen, so that few trials give no small share.
  double share() const {
    return std::min(static_cast<double>(hits + 1) / static_cast<double>(trials + 1),
                    by_spread.value_or(1));
  }
};

/// A mistake that would give about the value. It is a hint, not a match.
struct slip {
  enum class kind : std::uint8_t {
    other_operation,     ///< `op`, which gives `value`
    missing_value,       ///< the `value` at `index` was left out
    narrower_result,     ///< the true result was rounded to `type`
    narrower_data,       ///< the data was, and then gives `value`
    tf32_data,           ///< the same for TF32
    narrow_accumulator,  ///< orders that add in `type` err by up to `value`
    without_nans,        ///< which gives `value`
    flushed_subnormals,  ///< which gives `value`
    one_pass,            ///< E[x²] − E[x]² can err so much
    exactly_one_pass,    ///< it gives these very digits
  };

  kind what;
  exact_number value = {};
  dtype type = dtype::f64;
  operation op = {};
  std::uint64_t index = 0;
};

/// One printed value of one input.
struct value_reading {
  std::size_t input = 0;  ///< in the report's `inputs`
  std::string printed;
  deviation error;  ///< of the printed number, in the input's usual result type
  /// What this value alone would get.
  explain_verdict alone = explain_verdict::different_data;
  /// The orders tried.
  hit_count orders;
  /// The best match on shuffled data: unrelated orders of the same accuracy.
  hit_count shuffles;
  /// If a plain loop, or an order that shuffles do not move, matches and errs by many ulps: the
  /// orders that do not print the value, and those of them that come near it.
  hit_count as_far;
  /// If no library matched: copies of the data with some last bits changed, and in how many of them
  /// one did.
  hit_count nudges;
  /// The largest error of the usual orders, and the bound for any order.
  double usual_error = 0;
  std::optional<double> bound;
  /// Whether the value is not finite, and an order that was not tried could overflow to it.
  bool may_overflow = false;
  std::vector<slip> slips;
  /// For an operation that is not `per_slice`: which output it is, that one's true result, and
  /// whether the value would instead fit the window that ends at that position.
  std::uint64_t output = 0;
  exact_number truth = {};
  bool fits_window_ending_there = false;
  bool is_far = false;  ///< whether it lacks half the bits of `truth`, whatever the cause

  bool stands_out() const { return as_far.share() < unlikely_chance; }
};

/// How the best match of a dot or matrix product rounds, whether or not luck could give a match.
struct product_rounding {
  /// Unset where it rounds each product before adding it.
  std::optional<explain_cause> kind;
  bool shared = false;  ///< by every match
  double if_fused = 0;  ///< what `fused` gives for the first input, where `kind` is unset
};

/// An order that prints some of the values.
struct partial_match {
  strategy how;
  std::ptrdiff_t count;
};

struct explanation {
  std::vector<value_reading> readings;
  explain_verdict found = explain_verdict::different_data;
  std::vector<order_match> matches;  ///< real libraries first
  /// Set where the evidence singles one out. A formula is no order, and so has no `matches`.
  std::optional<explain_cause> cause;
  std::optional<product_rounding> rounding;
  std::optional<partial_match> closest;  ///< where none prints all, and one prints several
  /// The orders tried, and those that print every reading.
  hit_count orders;
  /// Roughly how often luck alone gives a match that ranks as high as the best.
  std::optional<double> chance;

  bool explained() const { return found <= explain_verdict::order; }
  /// Whether so many orders match that the value tells nothing.
  bool says_little() const {
    return orders.is_most() && matches.size() > 3 &&
           std::ranges::none_of(readings, &value_reading::stands_out);
  }
};

/// One of the distinct results that the search met on an input.
struct distinct_result {
  double value = 0;
  dtype type = dtype::f64;
  std::uint64_t orders = 0;
  /// The libraries that give it with their own types, under the most usual conditions.
  std::vector<std::string> libraries;
};

struct explain_report {
  /// Each input's results are the matches, best first.
  data_report data;
  std::vector<explanation> explanations;
  /// For each input, by rising value.
  std::vector<std::vector<distinct_result>> outcomes;

  bool explained() const;
};

/// The inputs are the arrays that each of `wanted` selects, in turn. Throws `error`.
explain_report explain(const std::vector<io::request>& wanted, const explain_question& what,
                       progress& monitor = progress::none());

/// The same for arrays in memory.
explain_report explain(std::vector<io::array> arrays, const explain_question& what,
                       progress& monitor = progress::none());

}  // namespace sumscope::study
