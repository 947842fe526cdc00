// Results recorded earlier, perhaps on another machine: the JSON of sumscope's own commands, and
// that of sumscope-bench.
#pragma once

#include "strategy/plan.hpp"

namespace sumscope::study {

/// A measured time for each element.
struct speed {
  double ns = 0;           ///< the median
  double noise = 0;        ///< how far samples typically lie from it; 0 if there was only one
  bool disturbed = false;  ///< as `time_spread::noisy`, where that is known
};

/// One strategy or peer on one input under one set of conditions. Its text is safe to print.
struct recorded_row {
  /// A strategy spelled out in full, or a peer such as `eigen`. This build need not know it.
  std::string kernel;
  std::string input;
  dtype type = dtype::f64;
  std::uint64_t count = 0;
  std::optional<std::uint64_t> axis;
  /// With an axis, where the file says: the terms of each sum, and whether they lie apart.
  std::optional<std::uint64_t> length;
  bool strided = false;
  std::optional<dtype> accumulate;  ///< absent for the kernel's default
  conditions at;
  backend where = backend::cpu;

  std::optional<speed> time;
  std::optional<double> error_ulp;
  std::optional<std::uint64_t> distinct;

  // A benchmark records none of these.
  std::string op;  ///< as `--op` spells it
  std::optional<dtype> round_to;
  std::optional<std::string> value;  ///< with an axis, these are for the row's worst slice
  std::optional<double> number;      ///< the value itself
  std::string truth;
  std::optional<double> error;
  std::optional<double> bound;
  std::optional<double> ulp;  ///< the spacing at the truth, unless that is zero or not finite
  bool correctly_rounded = false;
  bool reused = false;
  /// Equal for rows whose every slice has the same bits.
  std::uint64_t digest = 0;
  std::string guarantee;  ///< as `guarantee_text`, where it is known
  bool never_rounds = false;
};

struct results_file {
  std::string label;  ///< its name, safe to print
  /// The machine that made it. Either is empty where the file does not say.
  std::string cpu;
  std::string gpu;
  std::optional<unsigned> widest_simd = {};
  /// The repetitions of a benchmark make one row.
  std::vector<recorded_row> rows = {};
};

/// Throws `error` for a file that is damaged or of another kind.
results_file read_results_file(const std::string& path);
results_file parse_results(std::string_view text, std::string label);

}  // namespace sumscope::study
