// What a study is asked and what it returns. Every front end shows these structs.
#pragma once

#include "io/input.hpp"
#include "operation/product_terms.hpp"
#include "strategy/plan.hpp"
#include "study/diagnosis.hpp"
#include "study/outputs/places.hpp"

namespace sumscope::study {

struct question {
  /// None means the command's default: `exact` to sum, and all of them to analyse.
  std::vector<strategy> strategies;
  choices chosen;
  /// Negative counts from the last. Unset takes the whole array, but for a window its last axis and
  /// for keys its first.
  std::optional<std::int64_t> axis;
  /// The other factor of a dot product: what to read, or else an array in memory.
  std::optional<io::request> with = {};
  std::optional<io::array> with_array = {};
  /// Whether `analyze` and `advise` do their slow parts even on a large input (study/effort.hpp).
  bool thorough = false;
  /// As `io::request::by`. An array in memory brings its keys in its description.
  std::vector<std::string> by = {};
  /// For a matrix product: its bias, as `with` is given, and whether the last two axes of each
  /// factor are swapped.
  std::optional<io::request> bias = {};
  std::optional<io::array> bias_array = {};
  bool transposed = false;
  bool with_transposed = false;
};

/// `wanted`, set to keep what `asked` needs of the input. Every study reads through this.
io::request request_for(io::request wanted, const question& asked);

/// `io::input::load_each`, with the keys in each description.
void load_each(io::input& source, const std::function<void(io::array)>& use);

struct slice_error {
  std::uint64_t slice = 0;
  exact_number truth;
  deviation error;
};

/// How far the samples behind a median time lay apart.
struct time_spread {
  double relative = 0;  ///< the distance between the quartiles, over the median
  std::uint32_t samples = 0;
  bool noisy = false;
};

/// One strategy under one set of conditions.
struct result {
  plan what;
  std::vector<double>
      values;  ///< the outputs in C order: one for each slice, unless `per_slice` is false

  // What follows is absent where it was not asked for or does not exist.
  std::optional<slice_error> worst = {};
  std::optional<slice_error> typical = {};  ///< the slice with the median error
  std::optional<double> bound = {};         ///< for the worst slice
  std::optional<double> ns_per_element = {};
  std::optional<time_spread> timing = {};
  /// A copy of a result whose conditions differ only in what cannot reach the code: no run of its
  /// own.
  bool reused = false;
  /// Set for exact sums of integers: the digits of those from 2^53 up, of which `values` has only
  /// the nearest doubles, by slice and in order.
  std::optional<std::vector<std::pair<std::uint64_t, std::string>>> long_integers = {};
  /// Set, in place of `values`, where `sum` computes them only as they are written. Each call
  /// starts a source that hands out the next few, which stay valid until it is called again.
  std::function<std::function<std::span<const double>()>()> streamed = {};

  /// One value as it is printed.
  std::string text(std::uint64_t slice) const { return text(slice, values[slice]); }
  std::string text(std::uint64_t slice, double value) const;
};

/// The values of a result in turn, whether it holds them or streams them.
class value_reader {
 public:
  explicit value_reader(const result& r)
      : more_(r.streamed ? r.streamed() : nullptr), piece_(r.values) {}

  /// There must be one.
  double next() {
    if (at_ == piece_.size()) {
      piece_ = more_();
      at_ = 0;
    }
    return piece_[at_++];
  }

 private:
  std::function<std::span<const double>()> more_;
  std::span<const double> piece_;
  std::size_t at_ = 0;
};

/// The ulps of `own` at a number in [2^binade, 2^(binade+1)), in those of `unit`.
double ulp_ratio(int binade, dtype own, dtype unit);

/// The error of a result's worst slice, which it must have, with its ulps those of `unit`.
deviation in_ulps_of(dtype unit, const result& r);

/// A result's errors over all its slices.
struct overall_error {
  /// ‖value − truth‖₂ / ‖truth‖₂. Absent where the truths are all zero or not finite, and infinite
  /// for a result that is wrongly or needlessly not finite.
  std::optional<double> relative_l2;
  exact_number largest;  ///< the size of the largest absolute error
  severity worst;        ///< in the ulps of `input_report::ulp_type`
  std::uint64_t correctly_rounded = 0;
};

/// What sets a result beside the others of its input.
struct comparison {
  std::optional<double> bound;           ///< for the input's worst slice
  std::optional<overall_error> overall;  ///< with several slices
};

/// One tensor or column.
struct input_report {
  io::description info;
  operation op = {};
  std::optional<std::size_t> axis;
  /// The accumulator of the strategies that have no rule of their own.
  dtype accumulator = dtype::f64;
  std::vector<result> results;

  /// The slice in which `worst()` erred most, and its true result.
  std::uint64_t worst_slice = 0;
  std::optional<exact_number> truth;
  std::optional<diagnosis> diagnosed;
  /// In a sweep, floor(log2) of each slice's true result, unless that is zero or not finite.
  std::vector<std::optional<int>> binades;

  std::optional<io::description> with = {};  ///< the other factor of a dot product
  /// Whether the user chose the strategies.
  bool named = false;
  /// In a full analysis, in step with `results`.
  std::vector<comparison> compared = {};
  /// What a full analysis has in place of `diagnosed`, unless the operation is `per_slice`.
  std::optional<error_places> located = {};

  std::optional<product_entries> entries = {};  ///< of a matrix product, which are its slices
  std::optional<std::string> bias = {};         ///< the name of its bias
  std::array<bool, 2> transposed = {};          ///< each of its factors

  /// Gaps among many outputs keep their places, and so are part of `info.count`.
  std::uint64_t present() const {
    return info.count - (info.has_gaps && !op.per_slice() ? info.skipped : 0);
  }
  /// Whether its results are arrays, even if of one value.
  bool has_arrays() const { return axis || entries || !op.per_slice(); }

  /// The results that add in `accumulator`, or all of them if none does. A narrower accumulator
  /// or a library's narrower result would drown their errors, so the diagnosis is about these.
  std::vector<const result*> comparable() const;
  /// The first with the greatest error, or null: of all that were named, and otherwise of those.
  const result* worst() const;
  /// Whether it holds NaNs or infinities, and its greatest error.
  std::pair<bool, severity> urgency() const;
  /// The type in whose ulps the results are shown together: theirs, or if they have several, the
  /// data's usual accumulator.
  dtype ulp_type() const;
  /// The error of a result in the worst slice, in those ulps.
  deviation error_of(const result& r) const;
  /// A size in those ulps. Absent where the worst slice's truth is zero or not finite.
  std::optional<double> in_ulps(std::optional<double> size) const;
  /// Whether the true results are integers.
  bool is_whole() const;
  /// Whether f64 could not hold some numbers, so that only a strategy that never rounds takes them
  /// as they are stored.
  bool has_remainders() const { return info.remainder || (with && with->remainder); }
  /// The significant digits with which to write a true result, so that they go well beyond every
  /// result type in use.
  int truth_digits() const;
};

struct data_report {
  std::vector<input_report> inputs;
  /// What the user should know about the reading and the run, a sentence each, safe to print.
  std::vector<std::string> notes;

  /// Adds a note unless it is there already.
  void note(std::string text);
  /// Notes it if `p` is a library's model that was not confirmed for slices of `length` terms.
  void note_doubt(const plan& p, std::uint64_t length);
  /// Notes the values that were skipped in binary inputs, and those that f64 cannot hold.
  void note_inputs();
  /// By their urgency.
  std::vector<const input_report*> worst_first() const;
};

}  // namespace sumscope::study
