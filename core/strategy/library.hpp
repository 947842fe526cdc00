// What the table knows about a row that models a real library, and how far that was confirmed.
#pragma once

#include "strategy/plan.hpp"

namespace sumscope {

/// The numbers of a version that can change its order.
struct release {
  unsigned first = 0;
  unsigned second = 0;

  /// Takes two or three numbers with dots between them, and keeps the first two.
  static std::optional<release> parse(std::string_view text);

  friend auto operator<=>(const release&, const release&) = default;
};

/// Checks a `version` parameter.
template <unsigned First, unsigned Second>
std::optional<std::string> version_from(std::string_view text) {
  text = text.substr(0, text.find('+'));  // PyTorch's has its build: 2.10.0+cu128
  const std::optional<release> parsed = release::parse(text);
  return parsed && *parsed >= release{First, Second} ? std::optional(std::string(text))
                                                     : std::nullopt;
}

inline release release_of(const plan& p) {
  return release::parse(p.how.setting("version")).value();
}

inline dtype storage_type(const plan& p) { return p.storage; }

inline const std::vector<dtype> every_type = {dtype::f16, dtype::bf16, dtype::f32, dtype::f64};

/// Which sums over an axis of a C-order array.
enum class axes : std::uint8_t { none, last, all };

/// Cases in which the model gave the bits of the real library, for both the sum and the mean
/// unless its `doubt` says otherwise.
struct confirmation {
  std::vector<std::string_view> versions;
  std::vector<dtype> types;
  axes over = axes::none;
  /// Whether also with `dtype=` f32 for 16-bit data.
  bool widened = false;
};

/// What a plan's conditions and card come to for one input. Two plans of one library and version,
/// with the same types, add alike if their keys are equal.
using launch_key = std::vector<std::uint64_t>;

struct library_info {
  /// Who adds in this order, for a sentence: `NumPy before 2.3`. See `title_of`.
  std::string (*title)(const plan&) = nullptr;
  std::vector<confirmation> confirmed = {};
  /// What else `list` must say of the evidence.
  std::string_view caveat = {};
  /// Why a plan that `confirmed` covers is in doubt all the same, for slices of `length` terms.
  std::optional<std::string> (*doubt)(const plan&, std::uint64_t length) = nullptr;
  /// The library's own accumulator. Null for the usual one.
  dtype (*accumulator)(const plan&) = nullptr;
  /// Whether its result has the type of the data, as opposed to that of the accumulator.
  bool returns_storage = true;
  /// Whether its own variance, in f32 and f64, is two passes of its sum.
  bool two_pass_variance = false;
  /// Whether a study that was given no strategies shows its newest version.
  bool common = false;
  /// Set for one that runs on a card.
  launch_key (*launch)(const plan&, std::uint64_t length) = nullptr;
  /// Whether this is one output of a function other than its sum, and so has no mean of its own.
  bool other_operation = false;
  /// Whether it adds left to right over any axis but the last, and pairwise otherwise.
  bool chains_across_rows = false;
  /// More threads than this give the same order.
  unsigned max_threads = std::numeric_limits<unsigned>::max();
  /// The strategy as which it adds the elements of a NumPy array one by one, in their own type.
  std::string_view over_an_array = {};
  /// What was confirmed of its prefix, window and keyed sums, where that is not `confirmed`.
  std::vector<confirmation> outputs_confirmed = {};
  /// The operations in which it adds and returns doubles, whatever the data.
  std::optional<term_scope> in_doubles = {};
};

/// The title of a library's plan, which for one that runs on a card ends in `on` and `card`.
std::string title_of(const plan& p, std::string_view card = "a GPU");

/// Whether a study that was given no strategies includes this one.
bool shown_by_default(const strategy& how, const choices& chosen);

/// Whether the library's own function for this operation is modelled. Where it is not, a plan gives
/// what code written with the library's sum would.
bool models_operation(const library_info& library, const operation& op);

/// Why a plan for an operation that is not modelled is in doubt.
std::string doubt_about_formula(const operation& op);

/// `Confirmed against 2.10.0 in f32 and f64, ...`, with the caveat.
std::string evidence_text(const library_info& library);

/// Why these may not be the real library's bits, as a clause. Nothing where the version, the types,
/// the conditions and the axis were all confirmed, or where the plan is not a library's.
std::optional<std::string> doubt_about(const plan& p, std::uint64_t length);

}  // namespace sumscope
