// The vector code of prefix, window, keyed and column sums. It adds in one or two doubles, and
// keeps a bound on what those lose. If both ends of the bound round to the same output, that is the
// correctly rounded one. Otherwise it gives NaN, and the caller finds the output from exact totals.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "sum/output_rule.hpp"

namespace sumscope {

/// The independent sums in a tile: one cache line of doubles.
inline constexpr std::size_t tile_lanes = 8;

/// Each deviation that is not zero adds at least a little to the squares, though its own may
/// underflow, so that a zero proves the terms equal. This is the most that it adds.
inline constexpr double least_square = 0x1p-1000;

/// The doubles that make one accumulator.
///   A sum for a narrow type:  high, error
///   A sum for f64:            high, low, error
///   A variance:               pivot, Σ(x − pivot) in two parts, and Σ(x − pivot)² in two
/// An empty one has `no_term` and then zeros. A variance with no pivot takes its next term for one.
struct bounded_form {
  std::size_t parts;
  double no_term;  ///< adding it changes nothing

  static bounded_form of(const output_rule& rule) {
    if (rule.needs_squares()) return {5, std::numeric_limits<double>::quiet_NaN()};
    return {rule.type == dtype::f64 ? 3U : 2U, -0.0};
  }
};

/// Memory that will be wanted next, to be fetched `step` bytes for each row meanwhile. It need not
/// exist.
struct upcoming {
  std::uintptr_t start = 0;
  std::size_t step = 0;

  template <int Locality = 2>
  [[gnu::always_inline]] void fetch(std::size_t row) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie beyond the array.
    __builtin_prefetch(reinterpret_cast<const void*>(start + row * step), 0, Locality);
  }
};

/// Where each lane of a tile lies in an array.
struct lane_places {
  std::array<std::uint64_t, tile_lanes> starts;
  std::uint64_t step;
};

/// Rows of `tile_lanes` doubles. Each lane is a stretch of one line.
struct tile {
  /// Row i becomes output i. There are `outputs` rows for prefixes, and `window` − 1 more for
  /// windows.
  double* terms;
  const double* starts;  ///< the parts of the terms that each output also has, a row for each part
  const double* counts;  ///< of each output's terms, in rows that lie `count_step` doubles apart
  std::size_t count_step;
  std::size_t outputs;
  std::size_t window;  ///< 0 for prefixes
  double* scratch;     ///< a row for each part of `window` accumulators
  upcoming next_terms;
  upcoming next_outputs;
};

/// Accumulators by key: for each key, for each part, a row of `pitch` doubles.
struct keyed_table {
  double* cells;
  std::int64_t first_key;  ///< 0 for a pitch of 1
  std::size_t pitch;       ///< 1, or a multiple of `tile_lanes`
  bool is_large = false;   ///< beyond the nearest caches
};

struct bounded_kernels {
  /// For sums and means. Adds `rows` rows of `width` terms, `stride` apart, to a table's first key.
  /// The pitch is an even number of tile lanes. Reads nothing beyond `x`.
  void (*add_rows)(const keyed_table& table, values x, std::size_t rows, std::size_t width,
                   std::size_t stride);
  /// Returns whether any output is in doubt.
  bool (*run)(const tile& work, const output_rule& rule);
  /// Adds rows of terms, `table.pitch` to a row. The keys after those rows are only for fetching.
  void (*scatter)(const keyed_table& table, std::span<const std::int64_t> keys, const double* terms,
                  std::size_t rows, upcoming next_terms);
  /// Adds the first `keys` of another table, whose variances have the same pivots.
  void (*join)(const keyed_table& table, const double* other, std::size_t keys);
  /// The outputs of `keys` keys from `cells`, in whole tile lanes. Without `counts`, a sum whose
  /// high part and error are both −0 has no terms.
  void (*finish)(const keyed_table& table, std::size_t keys, const double* counts,
                 const output_rule& rule, double* results);
};

/// These widen to doubles with the payloads of NaNs, and narrow only what needs no rounding.
struct moving_kernels {
  void (*widen)(values x, double* out);
  void (*read_tile)(values all, const lane_places& from, std::size_t rows, double* tile);
  void (*write_tile)(const double* tile, std::size_t rows, output_array all, const lane_places& to);
};

const moving_kernels& moving_kernels_for(dtype type, unsigned simd);
const bounded_kernels& bounded_kernels_for(const output_rule& rule, unsigned simd);

/// Turns the terms that `rule` skips into `no_term`, and any other NaN into an infinity, which
/// leaves its outputs in doubt as well. Writes 1 for each term that counts and 0 for the rest,
/// unless `present` is null.
inline void mark_skipped(const output_rule& rule, double* terms, std::size_t count,
                         double* present) {
  const double no_term = bounded_form::of(rule).no_term;
  if (present != nullptr) std::fill_n(present, count, 1.0);
  for (std::size_t i = 0; i < count; ++i) {
    if (!std::isnan(terms[i])) [[likely]] {
      continue;
    }
    const bool skipped = rule.skip(terms[i]);
    terms[i] = skipped ? no_term : infinity;
    if (skipped && present != nullptr) present[i] = 0;
  }
}

}  // namespace sumscope
