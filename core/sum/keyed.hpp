// Exact sums by key, on SIMD and threads.
#pragma once

#include <functional>
#include <vector>

#include "sum/output_rule.hpp"
#include "sum/simd.hpp"

namespace sumscope {

/// Throws `std::out_of_range`, naming the first of these rows whose key is out of range.
void check_keys(const slices& x, std::uint64_t first, std::uint64_t rows);

/// The rows of each key, in order.
class rows_by_key {
 public:
  /// Where `wanted` is not empty, the other keys get none.
  explicit rows_by_key(const slices& x, const std::vector<bool>& wanted = {});

  /// Those of `count` keys from `first` on.
  std::span<const std::uint64_t> of(std::uint64_t first, std::uint64_t count = 1) const {
    return std::span(rows_).subspan(starts_[first], starts_[first + count] - starts_[first]);
  }

 private:
  std::vector<std::uint64_t> starts_;
  std::vector<std::uint64_t> rows_;
};

struct keyed_task {
  slices x;
  output_rule rule;
  /// Whether each output's present value is one more term of its sum. It must have the rule's type.
  bool onto = false;
  /// Told, on any thread, of the rows that a pass has read, for a file that is larger than memory.
  std::function<void(std::uint64_t first, std::uint64_t count)> passed = {};
};

/// Writes an array like `x`, with an output for each key in place of each slice. Throws as
/// `check_keys` does, before anything is written.
void exact_keyed(const keyed_task& task, execution how, output_array out);

}  // namespace sumscope
