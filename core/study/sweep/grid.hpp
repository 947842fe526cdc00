// What a sweep varies.
#pragma once

#include "strategy/conditions.hpp"

namespace sumscope::study {

/// The rows that one sweep may have. Each takes about half a kilobyte.
inline constexpr std::uint64_t max_sweep_rows = 1'000'000;

struct dimension {
  condition varied;
  std::vector<std::uint64_t> settings;  ///< none of them twice
};

/// A cell is one setting of each dimension. Each length and condition number is an input of its
/// own.
struct sweep_grid {
  std::vector<dimension> dimensions;
  std::vector<std::uint64_t> lengths;          ///< a generator's `n`
  std::vector<std::string> condition_numbers;  ///< its `cond`, as it is to be spelled

  /// Reads `NAME=ITEM,ITEM,...`, where an item is a value, `a..b`, `a..b:step` or `a..b*factor`.
  /// A name that is here already gains the new values. Throws `error`.
  void add(std::string_view text);

  const dimension* find(condition c) const;
  bool empty() const { return dimensions.empty() && !varies_generator(); }
  bool varies_generator() const { return !lengths.empty() || !condition_numbers.empty(); }

  /// For one input. A double, since the product can be of any size.
  double cell_count() const;
  /// How many inputs the lengths and condition numbers make of one generator.
  double input_count() const;
  /// The distance between the cells of successive settings of a dimension.
  std::uint64_t stride(condition c) const;
  /// `base` with the settings of a cell. The last dimension varies fastest.
  conditions cell(std::uint64_t index, conditions base) const;

  /// For people: `offset=0..15 x simd=128,256,512`. Long lists are cut short.
  std::string text() const;
};

/// The members of `at` that are in `kept`.
conditions restricted(const conditions& at, condition_set kept);

/// One step of a hash over words.
inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e37'79b9'7f4a'7c15;
  return hash ^ (hash >> 32);
}

struct conditions_hash {
  std::size_t operator()(const conditions& at) const;
};

/// In full up to a thousand million, and roughly beyond.
std::string size_text(double count);

}  // namespace sumscope::study
