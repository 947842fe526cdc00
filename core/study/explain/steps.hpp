// What the files behind `explain` share.
#pragma once

#include "study/explain.hpp"
#include "study/explain/printed_number.hpp"
#include "study/operand_reader.hpp"

namespace sumscope::study {

/// One array, or one slice of an array, and the values to explain for it.
struct explain_input {
  io::array array;
  io::array with = {};  ///< the other factor of a dot product
  slice_place place = {};
  std::vector<printed_number> printed = {};

  /// Whether the values are rounded, so that no bound on adding them covers a result's error.
  bool has_remainders() const { return array.info.remainder || with.info.remainder; }
};

/// Hands each array to its argument.
using array_feed = std::function<void(const std::function<void(io::array)>&)>;

struct claim {
  std::optional<std::string> name;
  printed_number printed;
};

/// Throws `error` unless there are some, and all or none have names.
std::vector<claim> read_claims(const std::vector<std::string>& values);

/// All of `explain` for an operation that is not `per_slice`.
explain_report explain_outputs(const array_feed& feed, const explain_question& what,
                               operand_reader& reader, progress& monitor);

/// Pairs the values with the arrays that `feed` hands over. Throws `error` if they do not pair.
std::vector<explain_input> pair_inputs(const array_feed& feed, const explain_question& what,
                                       operand_reader& factors);

/// One order to try.
struct explain_candidate {
  /// How often users meet it.
  enum class rarity : std::uint8_t { usual, occasional, rare };

  /// From the likeliest source of a result. The first is for a matrix product, or for an error that
  /// no sum of the same types would make.
  enum class family : std::uint8_t { product_kernel, library, other_operation, other_order, race };

  strategy how;
  choices chosen;
  family kind;
  rarity met = rarity::usual;
  bool own_types = true;

  bool is_library() const { return kind == family::library || kind == family::other_operation; }
  /// Lower is better.
  std::pair<family, rarity> rank() const { return {kind, met}; }
  plan plan_for(const explain_input& input) const;
  /// The work for each element, where a plain chain takes 1.
  double cost(dtype storage) const;
};

/// The most usual first, and otherwise by rank and in the order of the table.
std::vector<explain_candidate> explain_candidates(const std::vector<explain_input>& inputs,
                                                  const question& asked);

/// `NumPy from 2.3`; empty for a plan that is no library's.
std::string library_title(const plan& p);

/// The same, naming the cards on which a library adds all these inputs as one that matched does.
std::string library_title(std::span<const explain_candidate> matched,
                          std::span<const explain_input> inputs);
std::string library_title(std::span<const plan> matched, std::uint64_t length);

/// The multiprocessors of known cards, with one count for each way that they add such slices.
std::vector<std::uint64_t> distinct_sms(const plan& p, std::uint64_t length);

/// Those that need no mention: `chosen`, and any that a card's launch for these inputs ignores.
condition_set settled_conditions(const explain_candidate& c, std::span<const explain_input> inputs,
                                 condition_set chosen);

/// As `doubt_about`, for all that `library_title` names.
std::optional<std::string> library_doubt(const plan& p, std::uint64_t length);

/// Calls work(0), ..., work(count − 1) on all cores, reporting between batches. One call handles
/// about `elements`.
void run_in_batches(std::size_t count, std::uint64_t elements, std::string_view activity,
                    progress& monitor, const std::function<void(std::size_t)>& work);

/// What the search found on one input.
struct explain_evidence {
  const explain_input& input;
  const question& asked;
  const std::vector<explain_candidate>& candidates;
  std::vector<double> values = {};  ///< of each candidate
  std::vector<dtype> types = {};    ///< of those
  exact_number truth = {};

  /// `naive` or another strategy, with the question's operation and types.
  plan plan_of(std::string_view name) const;
  /// The result type of the strategies that have no rule of their own.
  dtype usual_type() const { return plan_of("naive").types.round_to; }
  /// Whether one of the candidates prints so. `exact` prints a sum of integers in full.
  bool prints(std::size_t candidate, const printed_number& printed) const;
};

/// An order that was not tried may err a few times more than the worst that was.
inline constexpr double error_margin = 4;

inline double nearest(const exact_number& x) { return x.round_to(dtype::f64); }

/// The largest finite error among the orders that add in a type that holds `accumulator`.
double largest_error(const explain_evidence& on, dtype accumulator);

/// How far from the truth a value is still of rounding size.
double slack(const explain_evidence& on, const value_reading& taken);

/// Fills in all but the shuffles and the nudges.
value_reading take_reading(const explain_evidence& on, const printed_number& printed);

/// As `value_reading::as_far`, for a best match with these types and those `shuffles`.
hit_count count_as_far(const explain_evidence& on, const arithmetic& types,
                       const printed_number& printed, const hit_count& shuffles);

hit_count try_shuffles(const explain_evidence& on, const plan& order, const printed_number& printed,
                       std::uint64_t work, progress& monitor);

hit_count try_nudges(const explain_evidence& on, const printed_number& printed, std::uint64_t work,
                     progress& monitor);

/// A way of computing the result that is no strategy, and prints the value.
std::optional<explain_cause> formula_that_prints(const explain_evidence& on,
                                                 const printed_number& printed,
                                                 const value_reading& taken, std::uint64_t work,
                                                 progress& monitor);

/// As `explanation::rounding`, for value `k`.
std::optional<product_rounding> find_rounding(std::span<const order_match> matches,
                                              std::span<const explain_evidence> evidence,
                                              std::size_t k);

/// Slips that would account for a value that is not of rounding size.
std::vector<slip> likely_slips(const explain_evidence& on, const printed_number& printed,
                               const value_reading& taken);

/// Within rounding size: an operation such as the other `ddof`, whose truth is far nearer the
/// value.
std::vector<slip> fit_nearer_operation(const explain_evidence& on, const printed_number& printed);

/// One more, which can also be what makes an unusual order match.
std::vector<slip> fit_flushed_subnormals(const explain_evidence& on, const printed_number& printed);

}  // namespace sumscope::study
