// A digest of a checkpoint's tensors. docs/comparing-runs.md defines it, and its bits are a
// promise.
#pragma once

#include "compare/checkpoint.hpp"

namespace sumscope::compare {

inline constexpr int fingerprint_version = 1;

struct tensor_fingerprint {
  std::string name;  ///< empty for a lone array
  tensor_form form;
  std::string digest;  ///< 16 hex digits; of the type, shape and bits, but not the name
  /// The true sum: an integer in full, and otherwise to 17 significant digits (34 from f64 up), or
  /// `inf`, `-inf` or `nan`. Absent for what cannot be summed.
  std::optional<std::string> sum;
};

struct fingerprint_report {
  std::string label;                        ///< safe to print
  std::string digest;                       ///< 16 hex digits
  std::vector<tensor_fingerprint> tensors;  ///< in natural order of name
  std::uint64_t bytes = 0;
  std::vector<std::string> notes;  ///< safe to print
};

/// Throws `error` for bad input, and if there is no tensor.
fingerprint_report fingerprint(const checkpoint_source& source, const selection& wanted = {},
                               progress& monitor = progress::none());

}  // namespace sumscope::compare
