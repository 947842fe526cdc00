// The fastest strategy that meets the user's demands, with the evidence and the code.
#pragma once

#include "snippet/snippet.hpp"
#include "study/analyze.hpp"
#include "study/results_file.hpp"
#include "study/tolerance.hpp"

namespace sumscope::study {

enum class target : std::uint8_t { cpu, gpu, both };

std::string_view name_of(target where);

struct error_budget {
  double limit = 0;
  bool absolute = false;  ///< otherwise in ulps of the result type
};

/// What a batched call changes for a slice: its address, and its share of the threads or the GPU.
inline constexpr condition_set moved_by_batch{condition::offset, condition::threads,
                                              condition::grid, condition::block, condition::sms};

struct demands {
  /// Any of them implies `run`: bits that differ from run to run are the same across nothing.
  /// `ranks` means that each adds a shard.
  condition_set same_across;
  bool same_in_any_batch = false;
  std::optional<error_budget> budget;
  target where = target::cpu;
  /// Unset means C++ for a CPU and CUDA for a GPU.
  std::optional<language> code;
  /// GPU times to use in place of this machine's.
  std::optional<results_file> timings;

  bool absolute() const { return budget && budget->absolute; }
  /// `same_across`, and all that the demands imply.
  condition_set steady() const;
  /// Those in which code is wanted.
  std::vector<language> languages() const;
  /// Whether each rank is to add a shard of the data.
  bool is_sharded() const { return same_across.contains(condition::ranks); }
  /// As `write_snippet`, for the whole data or for shards.
  std::optional<snippet> code_for(const plan& p, language written_in) const {
    return is_sharded() ? write_sharded_snippet(p, written_in) : write_snippet(p, written_in);
  }
};

/// Why a candidate is known to meet the budget, the strongest last.
enum class assurance : std::uint8_t {
  observed,    ///< in every trial, though its bound allows more
  proved,      ///< by its rigorous bound for this data, under each of the conditions tried
  guaranteed,  ///< for any data
};

std::string_view name_of(assurance basis);

/// The greatest error in some trials.
struct trial_error {
  deviation error;
  /// In the budget's unit, or ulps if there is none. Infinite for an overflow, a wrong NaN, or a
  /// missed zero in ulps.
  double size = 0;
  conditions at;
  std::uint64_t trials = 0;
  bool holds = true;
};

/// A strategy with one accumulator type.
struct candidate {
  /// Under the default or the chosen conditions. Only the JSON's `results` keep the values.
  result measured;
  /// Those of `demands::steady` that can change its bits.
  condition_set moves_with = {};
  /// Over a spread of the conditions that it depends on, unless `moves_with` has ruled it out.
  trial_error worst = {};
  assurance basis = assurance::observed;
  std::optional<speed> cpu = {};
  std::optional<speed> gpu = {};
  bool calls_library = false;
  /// One for each of the advice's harder inputs, if it qualifies.
  std::vector<trial_error> harder = {};

  bool qualifies = false;
  /// Whether its time beat that of the best candidate, or there is no such pair of times.
  bool rival = false;
  /// Its time over that of the best, where that is beyond the noise and the advice goes by speed.
  std::optional<double> slowdown = {};

  const plan& what() const { return measured.what; }
  bool is_timed() const { return cpu || gpu; }
  bool never_rounds() const { return what().never_rounds(); }
};

/// Generated data as long as one slice, unless the advice has a `harder_length`.
struct harder_input {
  std::string name;       ///< `cancelling`, `extreme`, `biased`, `wide` or `shifted`
  std::string generator;  ///< as the command line takes it
  int scale = 0;          ///< the power of two by which it was multiplied, for an absolute budget
};

/// How many results chains with an f64 accumulator gave on different numbers of threads.
struct double_accumulator {
  std::uint64_t thread_counts = 0;
  std::uint64_t distinct_here = 0;  ///< in the slice that had most
  std::uint64_t distinct_cancelling = 0;
};

/// The input in a results file whose times were used.
struct timing_source {
  std::string input;
  std::uint64_t count = 0;
  std::optional<std::uint64_t> axis;
};

struct omission_reason {
  enum class kind : std::uint8_t {
    no_kernel,
    slow,
    one_by_one,
    backend,
    no_code,
    no_code_for_shards
  };

  kind what = kind::no_kernel;
  language written_in = language::cpp;  ///< for the last two
  std::string obstacle = {};            ///< for `backend`

  friend bool operator==(const omission_reason&, const omission_reason&) = default;
};

/// Strategies that did not become candidates.
struct omission {
  std::vector<std::string> strategies;
  omission_reason reason;
};

struct advice {
  /// Those that qualify, best first and in step with the input's `results`; then the others,
  /// fastest first.
  std::vector<candidate> candidates;
  std::vector<omission> left_out;
  /// False where there are no times, or too few values or no finite sum to judge by.
  bool by_speed = false;
  std::optional<timing_source> borrowed;
  bool non_finite = false;  ///< whether the data holds NaNs or infinities

  // The rest of the evidence is gathered only in a full study.
  std::vector<harder_input> harder;
  std::optional<std::uint64_t> harder_length;  ///< where they are shorter than a slice
  std::optional<double_accumulator> doubles;
  std::optional<tolerances> tolerance;

  std::vector<snippet> code;

  const candidate* best() const {
    return !candidates.empty() && candidates[0].qualifies ? candidates.data() : nullptr;
  }
};

struct advice_report {
  data_report data;
  choices chosen;
  demands wanted;              ///< with `run` added where it is implied
  std::vector<advice> inputs;  ///< in step with those of `data`
  /// With several inputs: the strategies that qualify on all of them, by their total time.
  std::optional<advice> overall;

  bool met() const;
  /// What one of `inputs` is about. Null for `overall`.
  const input_report* input_of(const advice& a) const {
    return overall && &a == &*overall ? nullptr : &data.inputs[&a - inputs.data()];
  }
};

/// Advises on each array that `input` selects: in full if there is one, and otherwise to the depth
/// `several`. The conditions that `asked` sets are taken as fixed, and are not varied.
advice_report advise(const io::request& input, const question& asked, demands wanted,
                     depth several = depth::full, progress& monitor = progress::none());

/// The same for an array in memory.
advice_report advise(io::array data, const question& asked, demands wanted,
                     progress& monitor = progress::none(), depth how_deep = depth::full);

}  // namespace sumscope::study
