// Sums by index or by key, in which every output is the true value for its own terms, rounded once
// to nearest even, and so the same for any order of the rows. What sum.hpp says of its functions
// holds here.
//
// `Result` and `T` are each `double`, `float`, `f16` or `bf16`. `x` and `out` are matrices in C
// order with `columns` columns, and must not overlap. Row i of `x` goes to row `index[i]` of `out`.
// An index that is no row of `out` throws `std::out_of_range`, and sizes that do not fit throw
// `std::invalid_argument`, both before anything is written.
#pragma once

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include <sumscope/statistics.hpp>

namespace sumscope {

struct segment_options {
  std::size_t columns = 1;
  unsigned threads = 1;  ///< as in `sum_options`
};

/// An output with no terms is +0.
template <class Result, class T>
void exact_segment_sum(std::span<const T> x, std::span<const std::int64_t> index,
                       std::span<Result> out, segment_options options = {});

/// The same, with each output's present value as one more term, as `index_add_` has it.
template <class Result, class T>
void exact_segment_add(std::span<const T> x, std::span<const std::int64_t> index,
                       std::span<Result> out, segment_options options = {});

/// A mean with no terms is NaN, and so is a variance with no more than `ddof`.
template <class Result, class T>
void exact_segment_statistic(std::span<const T> x, std::span<const std::int64_t> index,
                             std::span<Result> out, statistic op, std::uint64_t ddof = 0,
                             segment_options options = {});

template <class Key>
struct numbered_keys {
  std::vector<Key> keys;            ///< each once, rising
  std::vector<std::int64_t> index;  ///< for each row, the place of its key among those
};

/// An index for keys of any type that has `std::hash`, `==` and `<`, such as strings.
template <class Key>
numbered_keys<Key> number_keys(std::span<const Key> keys) {
  numbered_keys<Key> found;
  std::unordered_map<Key, std::int64_t> arrivals;
  found.index.reserve(keys.size());
  for (const Key& key : keys) {
    const auto [known, is_new] = arrivals.try_emplace(key, std::ssize(found.keys));
    if (!(known->first == key))
      throw std::invalid_argument("a key, such as NaN, is unequal to itself");
    if (is_new) found.keys.push_back(key);
    found.index.push_back(known->second);
  }
  std::sort(found.keys.begin(), found.keys.end());
  std::vector<std::int64_t> places(found.keys.size());
  for (std::int64_t place = 0; const Key& key : found.keys) places[arrivals.at(key)] = place++;
  for (std::int64_t& number : found.index) number = places[number];
  return found;
}

}  // namespace sumscope
