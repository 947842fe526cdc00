#pragma once

#include <map>
#include <string>

#include "base/array_buffer.hpp"

namespace sumscope::bench {

/// The benchmarks' inputs, by name:
///   normal        standard normal
///   relu          the same with the negative half set to zero
///   softmax       softmax of normal logits with σ = 3
///   wide          log-uniform over 2^±300, or 2^±100 for f32
///   outliers      uniform in [1, 2), with one value in a hundred wide
///   quarter-wide  the same with one value in four wide
///   weights       the tensors of a checkpoint, one after another
class data_sets {
 public:
  /// `checkpoint` may be empty, and then there are no weights. Throws `error` if it cannot be read.
  explicit data_sets(std::string checkpoint) : checkpoint_(std::move(checkpoint)) {
    if (has("weights")) pattern({"weights", dtype::f32}, 0);
  }

  bool has(std::string_view name) const { return name != "weights" || !checkpoint_.empty(); }

  /// Valid until the next call: the long inputs share one buffer, and repeat a pattern of 2^22
  /// values (or the whole checkpoint).
  values get(const std::string& name, dtype type, std::uint64_t count, std::uint64_t offset = 0);

 private:
  using key = std::pair<std::string, dtype>;

  values pattern(const key& which, std::uint64_t count);

  std::string checkpoint_;
  std::map<key, array_buffer> patterns_;
  array_buffer buffer_;
  std::tuple<key, std::uint64_t, std::uint64_t> held_;
};

}  // namespace sumscope::bench
