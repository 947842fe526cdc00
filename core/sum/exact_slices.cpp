// Exact sums along an axis.
#include <mutex>
#include <vector>

#include "number/pieces.hpp"
#include "sum/exact.hpp"
#include "sum/exact_kernel.hpp"
#include "sum/gather.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

// Long columns are gathered this many rows at a time, so that the copies stay in the cache.
constexpr std::uint64_t band_rows = 2 * exact_block_size;
constexpr std::uint64_t columns_at_once = 1024;

// The totals of some neighbouring columns of one matrix. Threads share its bands of rows.
std::vector<long_accumulator> column_totals(const slices& matrix, std::uint64_t first,
                                            std::uint64_t last, execution how) {
  std::vector<long_accumulator> totals(last - first);
  std::mutex merging;
  const std::uint64_t bands = divide_up(matrix.length, band_rows);
  const auto threads = static_cast<unsigned>(std::min<std::uint64_t>(
      useful_threads(how.threads, matrix.length * totals.size() * size_of(matrix.all.type)),
      bands));
  run_on_threads(threads, [&](unsigned t) {
    std::vector<long_accumulator> mine(totals.size());
    for (std::uint64_t band = piece_start(bands, threads, t);
         band < piece_start(bands, threads, t + 1); ++band) {
      const std::uint64_t rows = std::min(band_rows, matrix.length - band * band_rows);
      const values part = matrix.all.part(band * band_rows * matrix.inner, rows * matrix.inner);
      for_each_slice({part, 1, rows, matrix.inner}, first, last,
                     [&](std::uint64_t column, values terms) {
                       exact_add(mine[column - first], terms, {how.simd});
                     });
    }
    const std::lock_guard lock(merging);
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i].merge(mine[i]);
  });
  return totals;
}

void sum_long_columns(const slices& x, dtype type, ending end, execution how, double* results) {
  const std::uint64_t size = x.length * x.inner;
  for (std::uint64_t outer = 0; outer < x.outer; ++outer) {
    const slices matrix{x.all.part(outer * size, size), 1, x.length, x.inner};
    for (std::uint64_t first = 0; first < x.inner; first += columns_at_once) {
      const std::uint64_t last = std::min(first + columns_at_once, x.inner);
      for (const long_accumulator& total : column_totals(matrix, first, last, how)) {
        *results++ = to_double(total.round(type, end), type);
      }
    }
  }
}

}  // namespace

void exact_results(const slices& x, dtype type, ending end, execution how, double* results) {
  if (x.inner > 1 && x.length > 8 * band_rows) return sum_long_columns(x, type, end, how, results);
  // Threads share the slices if there are enough to go round, and otherwise each slice.
  const unsigned threads = useful_threads(how.threads, x.all.bytes());
  const unsigned sharing = x.count() >= 4 * std::uint64_t{threads} ? threads : 1;
  const execution each{how.simd, threads / sharing};
  run_on_threads(sharing, [&](unsigned t) {
    for_each_slice(x, piece_start(x.count(), sharing, t), piece_start(x.count(), sharing, t + 1),
                   [&](std::uint64_t slice, values terms) {
                     results[slice] = to_double(exact_bits(terms, type, end, each), type);
                   });
  });
}

}  // namespace sumscope
