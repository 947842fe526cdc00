// Whether two runs agree, and if not, what the size of the gap can and cannot say about why.
// docs/comparing-runs.md gives the rules. Notes and labels here are safe to print; the names of
// tensors, values and steps are the files' own bytes.
#pragma once

#include <string_view>

#include "compare/checkpoint.hpp"

namespace sumscope::compare {

enum class verdict : std::uint8_t {
  identical,
  rounding_sized,
  unrelated,
  structural,
  inconclusive,
  beyond_rounding
};

enum class tensor_status : std::uint8_t {
  identical,
  differs,
  only_in_a,
  only_in_b,
  reshaped,  ///< whatever the types
  retyped,   ///< the same shape, so the values are still compared
};

/// How far apart a tensor's two versions are.
enum class gap_size : std::uint8_t {
  none,
  rounding,    ///< within what rounding in its type leaves
  negligible,  ///< large beside the tensor itself, but like rounding noise beside the others
  larger,
  unrelated,  ///< the two hardly correlate
};

/// As JSON spells them: `rounding-sized`, `only-in-a`.
std::string_view name_of(verdict v);
std::string_view name_of(tensor_status status);
std::string_view name_of(gap_size size);

/// The distance between two tensors, or between all the pairs of two checkpoints.
struct gap {
  std::uint64_t count = 0;      ///< elements compared
  std::uint64_t differing = 0;  ///< those whose bits differ; for retyped tensors, whose values do
  /// ‖a − b‖ / max(‖a‖, ‖b‖) over the finite pairs: 0 to 2, and about 1.4 for unrelated weights. A
  /// checkpoint's covers its floating-point tensors, but for single values that agree.
  std::optional<double> relative;
  /// In steps between neighbouring floats, over the finite pairs; absent for other types.
  std::optional<std::uint64_t> max_ulps;
  /// Differing finite pairs by their ulps: item 0 counts +0 against −0, and item k those from
  /// 2^(k−1) to 2^k − 1 apart. It ends at the last item that is not zero.
  std::vector<std::uint64_t> ulp_histogram;
  std::uint64_t non_finite = 0;    ///< pairs in which only one is a NaN, or a different infinity
  std::uint64_t nan_payloads = 0;  ///< pairs of NaNs with different bits
  std::uint64_t nans = 0;          ///< pairs of NaNs

  double share() const {
    return count == 0 ? 0 : static_cast<double>(differing) / static_cast<double>(count);
  }
};

struct first_difference {
  std::uint64_t index = 0;  ///< in C order
  std::string a, b;         ///< the two values, or empty if they are not numbers
  std::string key = {};     ///< of its row, where rows were paired by key; safe to print
};

struct tensor_diff {
  std::string name;  ///< empty for a lone array
  tensor_status status = tensor_status::identical;
  std::optional<tensor_form> a, b;
  gap apart;  ///< with a count of 0 if the tensor is missing or reshaped
  gap_size size = gap_size::none;
  std::optional<first_difference> first;
  std::optional<double> max_absolute;
  std::optional<double> correlation;  ///< where they differ, and neither is constant
};

/// Something that is not a tensor and differs: an epoch number, a path, a line of a log.
struct value_diff {
  std::string name;
  std::optional<std::string> a, b;  ///< cut short if long; absent where it is missing
};

/// One pair of checkpoints from two folders.
struct step_diff {
  std::string a, b;                     ///< the paths within the folders
  verdict judged = verdict::identical;  ///< of this pair alone
  gap apart;
  std::uint64_t tensors = 0;
  std::uint64_t tensors_differing = 0;
};

struct grounds;

struct diff_report {
  std::string a, b;  ///< labels
  verdict judged = verdict::identical;
  std::shared_ptr<grounds> because;

  // For folders, these three describe `first_step`, or the last step if none differs.
  gap apart;
  std::vector<tensor_diff> tensors;  ///< all, in natural order of name
  std::vector<value_diff> values;

  std::vector<step_diff> steps;           ///< empty unless folders were compared
  std::optional<std::size_t> first_step;  ///< the step that the verdict rests on
  std::vector<std::string> steps_only_in_a, steps_only_in_b;

  std::vector<std::string> notes;

  /// The tensors that are not identical: structural changes, and then by falling relative distance.
  std::vector<const tensor_diff*> worst_first() const;
};

/// Two files, two lists of tensors, one of each, or two folders. Throws `error` for bad input.
diff_report diff(const checkpoint_source& a, const checkpoint_source& b,
                 const selection& wanted = {}, progress& monitor = progress::none());

}  // namespace sumscope::compare
